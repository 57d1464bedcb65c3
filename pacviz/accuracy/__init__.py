"""How wrong one network is, from its equations alone: proved residuals, an estimate of its error, and a proof.

Nothing here reads a label or an exact solution, and nothing here imports torch. docs/accuracy.md is the manual, and
docs/proofs.md has the mathematics.
"""
