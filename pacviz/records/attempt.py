from pacviz.common.model import Model
from pacviz.settings import Settings


class Attempt(Model):
    """One use of a fresh posterior split, as the ledger keeps it."""

    problem: str  # a key of what the equations mean
    rows: str | None  # the digest of the observations whose reserve it spent
    split_seed: str
    delta: float
    settings: Settings | None = None  # format 1 kept neither these
    spent_on: str = ""  # nor the same in words
