"""Optimisers for the prior and the posterior. Imports torch."""
