"""Bounds from a user's own numbers, with no network."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pacviz.bounds.gaps import Statistics
from pacviz.bounds.gradient import GRADIENT_BOUNDS
from pacviz.common.errors import InputError
from pacviz.common.model import Model
from pacviz.problems.problem import DATA
from pacviz.settings import EVEN_SHARE, Delta, PhysicsShare

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class _Loss(Model):
    name: str
    m: int = Field(ge=2, le=10**15)
    risk: Amount
    grad_posterior: Amount
    grad_prior: Amount
    c_sobolev: Amount
    c_poincare: Amount
    threshold: Amount


class _File(Model):
    delta: Delta
    kl: Amount
    physics_share: PhysicsShare = EVEN_SHARE
    losses: list[_Loss] = Field(min_length=1)


def read_statistics(content: dict[str, Any]) -> Statistics:
    """A user's JSON, checked. It is a statistics object, or holds one under "statistics"."""
    if "statistics" not in content and {"problem", "bounds"} <= content.keys():
        raise InputError("This is a report, not statistics. To get its bounds again: pacviz certify --settings FILE")
    file = _File.checked(content.get("statistics", content))
    names = [loss.name for loss in file.losses]
    if len(set(names)) < len(names):
        raise InputError(f"Two losses are both named {max(names, key=names.count)!r}. Give each its own name.")
    columns = {
        column: np.array([getattr(loss, column) for loss in file.losses], dtype=float)
        for column in _Loss.model_fields.keys() - {"name"}
    }
    is_data = np.array([name == DATA for name in names], dtype=float)
    columns |= {name: np.array([getattr(file, name)]) for name in ("delta", "kl", "physics_share")}
    return Statistics(is_data=is_data, **columns)


def all_bounds(s: Statistics) -> dict[str, float]:
    """The value of every bound that applies, by name."""
    return {bound.name: float(bound.evaluate(s)[0]) for bound in GRADIENT_BOUNDS if bound.suits(s)}


def all_weighted_bounds(s: Statistics) -> dict[str, float]:
    """The same bounds on the sample-weighted risk."""
    return {bound.name: bound.evaluate_weighted(s) for bound in GRADIENT_BOUNDS if bound.suits(s)}
