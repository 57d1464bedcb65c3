"""PAC-Bayes bounds for physics-informed neural networks.

The names below are the public interface. Everything else may change between releases.
"""

from typing import TYPE_CHECKING, Any

from pacviz.common.errors import InputError

if TYPE_CHECKING:
    from pacviz.api.certifying import certify
    from pacviz.api.results import export, figure, network, table
    from pacviz.bounds.comparators import comparator_bound
    from pacviz.bounds.generic import generic_bound

__version__ = "0.1.0"
__all__ = ["InputError", "certify", "comparator_bound", "export", "figure", "generic_bound", "network", "table"]
_HOMES = {
    "certify": "api.certifying",
    "export": "api.results",
    "figure": "api.results",
    "network": "api.results",
    "table": "api.results",
    "comparator_bound": "bounds.comparators",
    "generic_bound": "bounds.generic",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pacviz' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"pacviz.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """What a notebook offers to complete."""
    return [*__all__, "__version__"]
