"""Every way to weigh ratings, by its name in `--method`."""

from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from distrep.models.method import Method

MethodName = Literal["weighted", "li", "robust", "calibrated"]
"""Each is a module of this package that defines `METHOD`."""


def method_named(name: str) -> "Method":
    # Imported on demand, so that the settings can list the names without loading Numba.
    return import_module(f"distrep.models.{name}").METHOD
