from pacviz.common.model import Model
from pacviz.settings import Settings


class Attempt(Model):
    """One use of a fresh posterior split, as the ledger keeps it."""

    problem: str  # a key of what the equations mean
    rows: str | None  # the digest of the observations whose reserve it spent
    measurements: tuple[str, ...] = ()  # of those observations
    split_seed: str
    delta: float
    settings: Settings | None = None  # format 1 kept neither these
    spent_on: str = ""  # nor the same in words
    one_cap: bool = False  # formats 1 and 2 gave each loss a cap of its own, and their certificates keep those

    def spent(self, rows: str | None, measurements: tuple[str, ...]) -> bool:
        """Whether it spent the reserve of these observations, or of others that share a measured column."""
        return bool(rows) and (rows == self.rows or not set(measurements).isdisjoint(self.measurements))
