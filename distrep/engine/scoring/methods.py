"""Every way to weigh ratings, by its name in `--method`."""

from collections.abc import Callable

from distrep.engine.scoring.iterate import Fit, fit_li, fit_weighted
from distrep.engine.scoring.passes import Plain, Ratings
from distrep.engine.scoring.robust import fit_robust

METHODS: dict[str, Callable[[Ratings, Plain, float], Fit]] = {
    "weighted": fit_weighted,
    "li": fit_li,
    "robust": fit_robust,
}
