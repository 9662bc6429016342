"""Every way to weigh ratings, by its name in `--method`."""

from collections.abc import Callable

from distrep.ranking.methods.paper import Fit, fit_li, fit_weighted
from distrep.ranking.methods.robust import fit_robust
from distrep.ranking.passes import Plain, Ratings

METHODS: dict[str, Callable[[Ratings, Plain, float], Fit]] = {
    "weighted": fit_weighted,
    "li": fit_li,
    "robust": fit_robust,
}
