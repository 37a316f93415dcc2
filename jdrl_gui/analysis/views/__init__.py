"""One file per view. Each turns a `Focus` into a `Plot`."""
