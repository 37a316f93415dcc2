"""The views as docks, and the workspaces that arrange them."""
