"""Training the prior (start at `prior.py`) and the posterior. Everything here imports torch."""
