"""The errors that reach a user, each with a message that names the cause."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(ValueError):
    """A setting or a file that pacviz cannot use."""


class DeclinedError(InputError):
    """The user was asked, and said no."""


class MissingError(Exception):
    """A record that takes training or measuring to get, asked for where nothing may be computed."""


class NotFiniteError(InputError):
    """A residual that is NaN or infinite somewhere, so that no bound can be given."""

    def __init__(self, equations: Iterable[str]) -> None:
        super().__init__(
            f"The residual of equation {', '.join(equations)} is not a finite number at some points, or its gradient "
            "is not, so there is no bound. A root, logarithm or fractional power may have met a negative value "
            "(abs(u)^1.5 is safe where u^1.5 is not), or exp or cosh overflowed (write a steep step with tanh). "
            "If it happens only at a large σ, lower σ."
        )


def require_torch() -> None:
    """Raise `InputError` if PyTorch is not installed."""
    if not importlib.util.find_spec("torch"):
        raise InputError(
            "This needs PyTorch, which is not installed. It has no build for Intel Macs or Windows on ARM; elsewhere, "
            "run: pip install torch. Bundled and stored runs open without it, and so do runs imported from a colleague."
        )


def shorten(value: object, limit: int = 60) -> str:
    """A user's value, quoted and cut to fit in a message."""
    text = repr(value) if isinstance(value, str) else " ".join(repr(value).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def suggestion(name: str, allowed: Iterable[str]) -> str:
    """A ' Did you mean …?' sentence, or nothing when no allowed name is close."""
    by_lower = {option.lower(): option for option in allowed}
    close = difflib.get_close_matches(name.lower()[:80], by_lower, n=1)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""


def unknown(kind: str, name: object, allowed: Iterable[str]) -> InputError:
    """The error for a name that is not among those allowed, with the nearest one suggested."""
    options = list(allowed)
    return InputError(f"Unknown {kind} {shorten(name)}.{suggestion(str(name), options)} Allowed: {', '.join(options)}.")
