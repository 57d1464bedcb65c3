"""Pure functions: a request in, one record out. Only `requests`, `grids` and `progress` work without torch."""
