"""Tables as people and spreadsheets save them: CSV files and Excel workbooks."""
