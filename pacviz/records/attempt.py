from pacviz.common.model import Model


class Attempt(Model):
    """One use of a fresh posterior split, as the ledger keeps it."""

    problem: str  # a key of what the equations mean
    rows: str | None  # the digest of the observations whose reserve it spent
    split_seed: str
    delta: float
    spent_on: str = ""  # in words. Format 1 did not keep this
