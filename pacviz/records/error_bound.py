"""A proved bound on the distance between a network and the true solution."""

from typing import Annotated

from pydantic import Field

from pacviz.common.record import Record

_Size = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ErrorBound(Record):
    """In the field's own units. It has either `rms` or `why_not`."""

    worst: _Size | None = None  # at every point; the wave equation has no such bound
    rms: _Size | None = None  # the root mean square over the domain
    assumptions: tuple[str, ...] = ()  # whole sentences: what the proof takes for granted
    why_not: str | None = None
