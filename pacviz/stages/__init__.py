"""Pure functions: a request in, one record out. Only `requests` and `progress` can be imported without torch."""
