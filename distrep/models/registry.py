"""Every way to weigh ratings, by its name in `--method`."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from distrep.models.method import Method

MethodName = Literal["weighted", "li", "robust", "calibrated"]


def method_named(name: str) -> "Method":
    # Imported late, so that the settings can list the names without loading Numba.
    from distrep.models import calibrated, paper, robust

    return {
        "weighted": paper.WEIGHTED,
        "li": paper.LI,
        "robust": robust.ROBUST,
        "calibrated": calibrated.CALIBRATED,
    }[name]
