"""The stages: pure functions from a request to a record. Only `requests`, `grids` and `progress` need no torch."""
