"""PAC-Bayes bounds for physics-informed neural networks.

The names below are the public interface. Everything else may change between releases.
"""

from typing import TYPE_CHECKING, Any

from pacviz.common.errors import InputError

if TYPE_CHECKING:
    from pacviz.api import certify
    from pacviz.bounds.comparators import comparator_bound, generic_bound

__all__ = ["InputError", "certify", "comparator_bound", "generic_bound"]
_HOMES = {"certify": "api", "comparator_bound": "bounds.comparators", "generic_bound": "bounds.comparators"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pacviz' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"pacviz.{_HOMES[name]}"), name)
