"""The public functions that work on runs, and what they accept."""
