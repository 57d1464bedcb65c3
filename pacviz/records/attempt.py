"""An entry of the ledger."""

from pydantic import Field

from pacviz.common.model import Model
from pacviz.experiments.observations import Observations
from pacviz.settings import Settings


class Attempt(Model):
    """One use of a fresh posterior split."""

    problem: str  # a key of what the equations mean
    rows: str | None  # the digest of the observations whose reserve it spent
    measurements: tuple[str, ...] = ()  # their `column_keys`, in format 2
    split_seed: str
    delta: float
    settings: Settings | None = None  # format 1 did not keep them
    spent_on: str = ""  # the run and the settings, in words
    one_cap: bool = False  # formats 1 and 2 gave each loss a cap of its own, and their certificates keep those
    # The `certifying` rows that it left out because the ledger knew them: a bit for each row, in hexadecimal.
    # Formats 1 and 2 did not look for any, and have None.
    withheld: str | None = Field(default=None, pattern="^([0-9a-f]{2})*$")

    def spent(self, observations: Observations) -> bool:
        """Whether it spent the reserve of this very file. The ledger recognises an edited one by its rows."""
        if self.withheld is not None:
            return self.rows == observations.digest
        if self.measurements:
            return not set(self.measurements).isdisjoint(observations.column_keys)
        return self.rows == observations.shuffled.digest
