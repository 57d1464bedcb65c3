"""Evaluating networks in torch: their derivatives, losses and weight noise. Start at `network.py`."""
