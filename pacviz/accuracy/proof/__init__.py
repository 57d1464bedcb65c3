"""A proved bound on the distance between a network and the true solution, from the equations alone."""

from pacviz.accuracy.proof.proving import prove_error, why_no_proof

__all__ = ["prove_error", "why_no_proof"]
