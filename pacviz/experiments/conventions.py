"""The rules that a stored prior keeps, even where those for new priors have changed."""

from pacviz.common.model import Model


class Conventions(Model):
    """Rules on which a prior's posteriors and fresh splits rest. The defaults are those of any new prior."""

    stand_in: str | None = None  # the loss whose constants the data loss borrows; None leaves that to the problem
    seeds_follow_file_order: bool = False  # whether reordering the equations gives other fresh splits
    trains_despite_jumps: bool = False  # whether a posterior may train on a gradient bound that a jump rules out
    estimates_as_stored: bool = False  # whether unknowns keep the estimates of the fit or the prior, with no interval
