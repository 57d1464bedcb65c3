"""Formulas, constants and comparators: pure functions on arrays."""
