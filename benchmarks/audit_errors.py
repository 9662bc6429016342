"""Simulate how often an audit's intervals, flags and search for subgroups are wrong."""

import argparse
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

import distrep
from distrep.classes import pool
from distrep.commands.audit.figures.impact import Screen
from distrep.commands.audit.figures.rule import Rule
from distrep.fairness import rates
from distrep.fairness.rates import Rate, effective_size

DESIGNS = [
    ((0.325, 400), (0.5, 400)),
    ((0.08, 5000), (0.25, 10_000)),
    ((0.2, 40), (0.3, 2000)),
    ((0.7, 100), (0.9, 100)),
    ((0.02, 1000), (0.03, 3000)),
]
"""The true rate and the rows of a class, and of its reference."""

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


def controlled_coverage(trials: int, seed: int) -> float:
    """Six strata with very different rates and mixes of classes, and a true ratio of 0.8."""
    random, base = np.random.default_rng(seed), np.linspace(0.1, 0.8, 6)
    rows = np.array([400, 300, 200, 100, 50, 20])
    covered = 0
    for _ in range(trials):
        top = Rate(random.binomial(rows, 0.8 * base), rows, rows)
        bottom = Rate(random.binomial(rows[::-1], base), rows[::-1], rows[::-1])
        low, high = rates.mantel_haenszel(top, bottom)[1]
        covered += low <= 0.8 <= high
    return covered / trials


def false_flags(classes: int, each: int, trials: int, seed: int) -> float:
    """The share of tables with a flag, although every class has the same true rate."""
    random, rows = np.random.default_rng(seed), np.full(classes, each)
    named = pool("", {(str(k),): each for k in range(classes)}, 10)
    draws = (Rate(random.binomial(rows, 0.4), rows, rows) for _ in range(trials))
    screens = (Screen.of(named, rate, rows, {}, Rule()) for rate in draws)
    return np.mean(
        [any(s.fields(k)["verdict"] == "flagged" for k in range(classes)) for s in screens]
    )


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


def main() -> None:
    from harness import conclude

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=52_000)
    seed, targets = parser.parse_args().seed, {}
    covered = {
        f"{design}{' weighted' * weighted}": ratio_coverage(design, weighted, 4000, seed)
        for design in DESIGNS
        for weighted in (False, True)
    }
    covered["within strata"] = controlled_coverage(4000, seed)
    for name, share in covered.items():
        targets[f"the interval covers 93% to 97%, {name}: {share:.1%}"] = 0.93 <= share <= 0.97
    for classes, each in ((3, 20), (10, 30), (40, 20)):
        share = false_flags(classes, each, 300, seed)
        targets[f"a flag among {classes} equal classes of {each}: {share:.1%}"] = share <= 0.05
    share = np.mean([bool(found) for found in searches(20_000, False, 200, seed)])
    targets[f"a subgroup in at most 5% of 200 tables with none: {share:.1%}"] = share <= 0.05
    share = np.mean([found[:1] == [PLANTED] for found in searches(20_000, True, 50, seed)])
    targets[f"the planted subgroup comes first in 90% of 50 tables: {share:.0%}"] = share >= 0.9
    conclude(targets)


if __name__ == "__main__":
    main()
