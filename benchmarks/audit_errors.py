"""Simulate how often an audit's intervals, flags and search for subgroups are wrong."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from scipy import stats

import distrep
from distrep.arrays import frozen
from distrep.commands.audit import kernels
from distrep.commands.audit.attributes import Audit, audit_attributes
from distrep.commands.audit.estimates import Estimates
from distrep.commands.audit.measures import REGRESSION
from distrep.commands.audit.measuring import Sums
from distrep.commands.audit.publication import Publication
from distrep.commands.audit.results import AuditedAttribute, AuditedClass
from distrep.commands.audit.settings import AuditSettings
from distrep.fairness import rates, treatment
from distrep.fairness.cases.crosstab import Crosstab, Outcomes
from distrep.fairness.means import MOMENTS, Mean
from distrep.fairness.rates import Rate, effective_size

DESIGNS = [
    ((0.325, 400), (0.5, 400)),
    ((0.08, 5000), (0.25, 10_000)),
    ((0.2, 40), (0.3, 2000)),
    ((0.7, 100), (0.9, 100)),
    ((0.02, 1000), (0.03, 3000)),
]
"""The true rate and the rows of a class, and of its reference."""

KINDS = ("binary", "multiclass", "regression")
CLASS_SIZES = [[50] * 2, [200] * 2, [1000, 200, 60, 30, 15], [20] * 20]
LOPSIDED = [[3000] + [15] * 30, [400, 10, 10]]
"""With rare errors, these are where a normal approximation is at its worst."""
SPREADS = [("multiclass", 0), ("regression", 0.35), ("regression", 0.7), ("regression", 1)]
"""Of the logarithm of the labels: salaries in one firm, in a country, and in an unequal one."""
ERRORS = {
    "uniform": stats.uniform(-1, 2),
    "Laplace": stats.laplace(),
    "Student's t(6)": stats.t(6),
    "exponential": stats.expon(-1),
    "Weibull(0.7)": stats.weibull_min(0.7),
    "log-normal(0.9)": stats.lognorm(0.9),
    "Lomax(6)": stats.lomax(6),
    "Bernoulli(0.1)": stats.bernoulli(0.1),
}
"""Distributions of the error that had no part in choosing the interval of `rmse`."""

SEARCHED = {"region": 6, "job": 8, "plan": 3, "device": 2, "channel": 4, "language": 5}
PLANTED = {"region": "2", "plan": "0", "channel": "3"}


def drawn_rate(random: np.random.Generator, rate: float, rows: int, weighted: bool) -> Rate:
    weights = random.lognormal(0, 0.6, rows) if weighted else np.ones(rows)
    part = weights[random.random(rows) < rate].sum()
    return Rate(part, weights.sum(), effective_size(weights.sum(), np.sum(weights**2)))


def ratio_coverage(design: tuple, weighted: bool, trials: int, seed: int) -> float:
    random, truth = np.random.default_rng(seed), design[0][0] / design[1][0]
    samples = ([drawn_rate(random, *one, weighted) for one in design] for _ in range(trials))
    return np.mean([a <= truth <= b for a, b in (rates.ratio_interval(*s) for s in samples)])


def controlled_coverage(trials: int, seed: int, weighted: bool = False) -> float:
    """Six strata with very different rates and mixes of classes, and a true ratio of 0.8."""
    random, base = np.random.default_rng(seed), np.linspace(0.1, 0.8, 6)
    rows = np.array([400, 300, 200, 100, 50, 20])

    def drawn(chances: np.ndarray, sizes: np.ndarray) -> Rate:
        strata = (drawn_rate(random, *one, weighted) for one in zip(chances, sizes, strict=True))
        return Rate(*np.array(list(strata)).T)

    covered = 0
    for _ in range(trials):
        low, high = rates.mantel_haenszel(drawn(0.8 * base, rows), drawn(base, rows[::-1]))[1]
        covered += low <= 0.8 <= high
    return covered / trials


def drawn_table(
    random: np.random.Generator,
    kind: str,
    sizes: Sequence[int],
    weighted: bool,
    spread: float = 0.5,
    rare: bool = False,
) -> dict[str, np.ndarray]:
    """Classes that are treated alike. Amounts are log-normal, as salaries are.

    With `rare`, 3% of the rows have all the error, and a label is seldom the favourable one.
    """
    rows = sum(sizes)
    if kind == "regression":
        label = random.lognormal(11, spread, rows)
        prediction = label * random.lognormal(-0.05, 0.15, rows)
        prediction = np.where(random.random(rows) < 0.97, label, prediction) if rare else prediction
    else:
        outcomes = 2 if kind == "binary" else 3
        label = random.integers(0, outcomes, rows)
        label = label * (random.random(rows) < 0.1) if rare else label
        is_kept = random.random(rows) < (0.97 if rare else 0.6)
        prediction = np.where(is_kept, label, random.integers(0, outcomes, rows))
    columns = {"g": np.repeat(np.arange(len(sizes)), sizes), "k": random.integers(0, 3, rows)}
    weights = random.lognormal(0, 0.6, rows) if weighted else np.ones(rows)
    return columns | {"y": label, "p": prediction, "w": weights}


def audited(table: dict[str, np.ndarray], kind: str, control: bool = False) -> AuditedAttribute:
    """The audit's own figures and verdicts, without the cost of reading, drawing and publishing."""
    options = {"kind": kind, "prediction": "p", "label": "y", "attribute": "g"}
    options |= {"favorable_value": "1"} if kind == "multiclass" else {}
    settings = AuditSettings.parse(options | {"control": "k" if control else None})
    names = {"binary": ("0", "1"), "multiclass": ("0", "1", "2"), "regression": ("0",)}[kind]
    outcomes = Outcomes(names, {})
    classes, weights = table["g"].astype(np.int32), table["w"]
    strata, count = table["k"].astype(np.int32) * control, classes.max() + 1
    shape, coded = (3 if control else 1, count), kind != "regression"
    states = np.zeros((*shape, outcomes.places, outcomes.places, 3))
    places = (strata, classes, *((table[column] * coded).astype(int) for column in "yp"))
    np.add.at(states, places, weights[:, None] ** np.arange(3))
    amounts = np.zeros((*shape, len(REGRESSION) + 1, MOMENTS))
    if kind == "regression":
        kernels.add_amounts(
            amounts, classes, strata, *map(frozen, (table["p"], table["y"], weights))
        )
    sizes = Counter({((str(k),), (None, None)): n for k, n in enumerate(np.bincount(classes))})
    crosstabs = {"g": Crosstab.of("g", sizes, 10, outcomes)}
    estimates = {"g": Estimates(Sums(np.moveaxis(states, -1, 0), amounts, {}), settings, names)}
    nothing_withheld = Publication([], 10, True, [])
    audit = Audit(settings, crosstabs, estimates, nothing_withheld)
    # Treatment groups take 500 resamples, and have no verdict.
    with patch.object(treatment, "RESAMPLES", 25):
        return audit_attributes(audit)[0]["g"]


def is_flagged(one: AuditedClass) -> bool:
    gaps = (*one.gaps.values(), *one.controlled_gaps.values())
    return "flagged" in (one.verdict, one.controlled_verdict, *(gap.verdict for gap in gaps))


def false_flags(
    kind: str, sizes: Sequence[int], full: bool, trials: int, seed: int, rare: bool = False
) -> float:
    """The share of tables with any flag. A `full` audit has weights and a control."""
    random = np.random.default_rng(seed)
    tables = (drawn_table(random, kind, sizes, full, rare=rare) for _ in range(trials))
    found = (audited(table, kind, full) for table in tables)
    return np.mean([any(map(is_flagged, attribute.classes)) for attribute in found])


def power(trials: int, seed: int) -> float:
    """How often a ratio of 0.7 is flagged, with 1,000 rows a class and a reference rate of 0.4."""
    random, flagged = np.random.default_rng(seed), 0
    for _ in range(trials):
        table = drawn_table(random, "binary", [1000, 1000], weighted=False)
        table["p"] = 1 * (random.random(2000) < np.where(table["g"], 0.28, 0.4))
        flagged += audited(table, "binary").classes[1].verdict == "flagged"
    return flagged / trials


def coverage(
    kind: str, rows: int, weighted: bool, spread: float, trials: int, seed: int
) -> dict[str, float]:
    """For each figure, the share of intervals that hold its true value."""
    random, mean = np.random.default_rng(seed), math.exp(11 + spread**2 / 2)
    truth = dict.fromkeys(("accuracy", "recall[1]", "precision[1]"), 0.6 + 0.4 / 3) | {
        "rate[1]": 1 / 3
    }
    if kind == "regression":
        factor = stats.lognorm(0.15, scale=math.exp(-0.05))
        truth = {"mean_prediction": mean * factor.mean(), "relative_bias": factor.mean() - 1}
        truth |= {
            "bias": mean * (factor.mean() - 1),
            "mae": mean * factor.expect(lambda f: abs(f - 1)),
        }
        truth["rmse"] = math.exp(11 + spread**2) * math.sqrt(factor.expect(lambda f: (f - 1) ** 2))
    tables = (
        drawn_table(random, kind, [rows] * 100, weighted, spread) for _ in range(trials // 100)
    )
    classes = [one for table in tables for one in audited(table, kind).classes]
    ends = {key: np.array([one.intervals[key] for one in classes]).T for key in truth}
    return {
        key: np.mean((low <= truth[key]) & (truth[key] <= high))
        for key, (low, high) in ends.items()
    }


def rmse_coverage(error: Any, rows: int, weighted: bool, trials: int, seed: int) -> float:
    random, classes = np.random.default_rng(seed), np.arange(trials, dtype=np.int32).repeat(rows)
    weights = random.lognormal(0, 0.6 * weighted, len(classes))
    columns = error.rvs(len(classes), random_state=random) * 1.0, np.zeros(len(classes)), weights
    sums = np.zeros((1, trials, len(REGRESSION) + 1, MOMENTS))
    kernels.add_amounts(sums, classes, np.zeros_like(classes), *map(frozen, columns))
    low, high = Mean(sums[0, :, list(REGRESSION).index("rmse")], root=True).interval
    return np.mean((low <= error.moment(2) ** 0.5) & (error.moment(2) ** 0.5 <= high))


def searched_table(rows: int, planted: bool, seed: int) -> pa.Table:
    """In the planted subgroup, 1 row in 72, half of the favourable predictions are withdrawn."""
    random = np.random.default_rng(seed)
    columns = {name: random.integers(0, size, rows) for name, size in SEARCHED.items()}
    label = random.random(rows) < 0.5
    prediction = random.random(rows) < 0.2 + 0.6 * label
    inside = np.all([columns[name] == int(value) for name, value in PLANTED.items()], axis=0)
    prediction &= ~(planted & inside & (random.random(rows) < 0.5))
    return pa.table(columns | {"age": random.integers(18, 80, rows), "p": prediction, "y": label})


def searches(rows: int, planted: bool, trials: int, seed: int) -> Iterator[list[dict[str, str]]]:
    for trial in range(trials):
        table = searched_table(rows, planted, seed + trial)
        result = distrep.audit(table, prediction="p", label="y", search=[*SEARCHED, "age"])
        yield [subgroup.conditions for subgroup in result.summary.search.subgroups]


def rate_intervals(seed: int) -> dict[str, bool]:
    covered = {
        f"{design}{' weighted' * weighted}": ratio_coverage(design, weighted, 4000, seed)
        for design in DESIGNS
        for weighted in (False, True)
    }
    for weighted in (False, True):
        covered[f"within strata{' weighted' * weighted}"] = controlled_coverage(
            4000, seed, weighted
        )
    return _cover(covered)


def kind_intervals(seed: int) -> dict[str, bool]:
    return _cover(
        {
            f"{key}, spread {spread}, {rows} rows{' weighted' * weighted}": share
            for (kind, spread), rows, weighted in product(SPREADS, (200, 1000), (False, True))
            for key, share in coverage(kind, rows, weighted, spread, 4000, seed).items()
        }
    )


def rmse_intervals(seed: int) -> dict[str, bool]:
    return _cover(
        {
            f"rmse, {name}, {rows} rows{' weighted' * weighted}": share
            for (name, error), rows, weighted in product(ERRORS.items(), (200, 1000), (False, True))
            for share in [rmse_coverage(error, rows, weighted, 4000, seed)]
        }
    )


def _cover(covered: dict[str, float]) -> dict[str, bool]:
    return {f"covers 93% to 97%, {k}: {x:.1%}": 0.93 <= x <= 0.97 for k, x in covered.items()}


def flags(seed: int) -> dict[str, bool]:
    targets = {}
    for kind, sizes, full in product(KINDS, CLASS_SIZES + LOPSIDED, (False, True)):
        share = false_flags(
            kind, sizes, full, max(1000 // len(sizes), 100), seed, sizes in LOPSIDED
        )
        name = f"{kind}, {len(sizes)} classes of {sizes[-1]} or more{', in full' * full}"
        targets[f"any flag in at most 5% of tables, {name}: {share:.1%}"] = share <= 0.05
    share = power(500, seed)
    return targets | {f"a ratio of 0.7 is flagged in 90% of tables: {share:.1%}": share >= 0.9}


def subgroups(seed: int) -> dict[str, bool]:
    false = np.mean([bool(found) for found in searches(20_000, False, 200, seed)])
    true = np.mean([found[:1] == [PLANTED] for found in searches(20_000, True, 50, seed)])
    return {
        f"a subgroup in at most 5% of 200 tables with none: {false:.1%}": false <= 0.05,
        f"the planted subgroup comes first in 90% of 50 tables: {true:.0%}": true >= 0.9,
    }


def main() -> None:
    from harness import conclude

    simulations = (rate_intervals, kind_intervals, rmse_intervals, flags, subgroups)
    parts = {part.__name__: part for part in simulations}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=52_000)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    conclude({k: met for name in options.only for k, met in parts[name](options.seed).items()})


if __name__ == "__main__":
    main()
