"""What classes see differently, against plain least squares and against planted truths."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import distrep
from distrep.disparity import passes
from distrep.disparity.findings import class_findings, unfairness
from tests.disparity import logs
from tests.report.samples import HOSTILE_TITLE, text_of

close = {"abs": 1e-8}


def opinions_of(log, layout=None, **options):
    return logs.rank(log, layout, attribute="kind", **options).summary.attributes["kind"].opinions


def leads(summary):
    return [one.lead for one in class_findings(summary.attributes, summary.harmonization)]


def regression(log, largest):
    """Each class's gap to the largest, with a dummy for each item; and the residuals."""
    classes = pd.get_dummies(log.kind).drop(columns=largest)
    design = np.hstack([classes, pd.get_dummies(log.item)]).astype(float)
    root = np.sqrt(log.w.to_numpy())
    solver = np.linalg.pinv(design * root[:, None]) * root
    fitted = solver @ log.rating
    return (
        dict(zip(classes, fitted, strict=False)) | {largest: 0},
        log.rating - design @ fitted,
        solver,
    )


def divisive_oracle(log, gaps, minimum, largest):
    def describe(rows):
        size, mean = rows.w.sum() ** 2 / (rows.w**2).sum(), np.average(rows.x, weights=rows.w)
        return mean, np.sqrt(np.cov(rows.x, aweights=rows.w).clip(min=1e-11)), size

    log, tests = log.assign(x=log.rating - log.kind.map(gaps)), []
    for (item, kind), own in log.groupby(["item", "kind"]):
        both = log[log.item == item]
        rest = both[both.kind != kind]
        if min(len(own), len(rest)) >= minimum and (len(gaps) > 2 or kind != largest):
            a, b = describe(own), describe(rest)
            z = abs(a[0] - b[0]) / describe(both)[1] / np.sqrt(1 / a[2] + 1 / b[2])
            welch = stats.ttest_ind_from_stats(*a, *b, equal_var=False).pvalue
            tests.append((item, kind, a[0] - b[0], max(welch, 2 * stats.norm.sf(z))))
    found = {}
    for item, kind, difference, p in sorted(tests, key=lambda test: -abs(test[2])):
        if p * len(tests) < 0.05 and abs(difference) >= 0.2:
            found.setdefault(item, (str(item), kind, round(difference, 2)))
    return len(tests), list(found.values())


def check(seed, layout, **where):
    random = np.random.default_rng(seed)
    sizes = {"a": 40, "b": 30, "tiny": 2, None: 12} | ({"c": 25} if random.random() < 0.5 else {})
    log = logs.generate(sizes, items=8, each=5, seed=seed, offsets={"b": -0.5})
    log.loc[log.item == 3, "rating"] = np.where(
        log.kind[log.item == 3] == "b", 5, random.choice([1, 2], (log.item == 3).sum())
    )
    log = logs.with_weights(log, seed) if random.random() < 0.5 else log
    found = opinions_of(log, layout, min_class_size=8, **where)

    known = log[log.kind.isin(list("abc"))].assign(w=log.get("w", 1.0))
    gaps = regression(known, "a")[0]
    assert {one.name: one.gap for one in found.offsets} == pytest.approx(gaps, **close)
    average = np.average(list(gaps.values()), weights=[sizes[kind] for kind in gaps])
    offsets = {kind: gap - average for kind, gap in gaps.items()}
    assert {one.name: one.offset for one in found.offsets} == pytest.approx(offsets, **close)
    searched, divisive = divisive_oracle(known, gaps, 8, "a")
    assert found.searched == searched
    assert [(one.item, one.name, one.difference) for one in found.divisive] == divisive

    elsewhere = opinions_of(log.sample(frac=1, random_state=0), min_class_size=8)
    intervals = [[one.offset_interval for one in run.offsets] for run in (found, elsewhere)]
    np.testing.assert_allclose(*intervals, atol=1e-9)


@settings(max_examples=10)
@given(logs.seeds, logs.layouts, st.integers(1, 3))
def test_on_threads(seed, layout, threads):
    check(seed, layout, threads=threads)


@settings(max_examples=2)
@given(logs.seeds, logs.layouts)
def test_on_a_cluster(cluster, seed, layout):
    check(seed, layout, client=cluster)


def test_the_interval_of_two_classes_is_the_cluster_robust_one():
    log = logs.generate({"a": 150, "b": 60}, items=30, seed=1).assign(w=1.0)
    gaps, residuals, solver = regression(log, "a")
    error = np.sqrt(((solver[0] * residuals).groupby(log.user).sum() ** 2).sum())
    low, high = opinions_of(log).offsets[1].gap_interval
    assert (low + high) / 2 == pytest.approx(gaps["b"])
    assert 1.96 * error < (high - low) / 2 < 1.06 * 1.96 * error


def test_the_interval_counts_raters_and_not_ratings():
    widths = []
    for each in (20, 200):
        log = logs.generate({"a": 30, "b": 30}, items=300, each=each, leniency=0.6)
        widths.append(np.ptp(opinions_of(log).offsets[1].gap_interval))
    assert widths[1] > 0.6 * widths[0]


def test_classes_of_equal_reputation_that_rate_4_and_2_are_told_apart():
    rows = [(u, i, 4 if u < 15 else 2, "ab"[u >= 15]) for u in range(30) for i in range(10)]
    log = pd.DataFrame(rows, columns=["user", "item", "rating", "kind"])
    summary = logs.rank(log, harmonize="kind").summary
    told = leads(summary)
    assert "By kind, raters in “b” rate the same items 2.00 lower than those in “a”." in told
    assert all("reputation" in lead for lead in told if "told apart" in lead)
    assert not summary.attributes["kind"].opinions.divisive
    assert unfairness(summary.attributes).tone == "alert"


def test_choosing_better_items_is_no_offset():
    log = logs.generate({"a": 200, "b": 200}, items=20, leniency=0.1, stars=False)
    log["rating"] = (log.rating + (log.item < 10) * 2 - 1).clip(-5, 10)
    log = log[((log.item < 10) == (log.kind == "a")) | (log.user % 4 == 0)]
    assert np.ptp(log.groupby("kind").rating.mean()) > 0.7
    low, high = opinions_of(log, scale=(-5, 10)).offsets[1].gap_interval
    assert -0.25 < low < 0 < high < 0.25


def test_a_class_with_few_raters_on_shared_items_gets_no_offset():
    log = logs.generate({"a": 20, "b": 20, "c": 20})
    log.loc[(log.kind == "c") & (log.user > 42), "item"] += 100
    assert [one.name for one in opinions_of(log).offsets] == ["a", "b"]
    log.loc[log.kind == "b", "item"] += 200
    summary = logs.rank(log, attribute="kind").summary
    assert summary.attributes["kind"].opinions is None
    assert "By kind, how classes rate the same items was not measured." in leads(summary)


def test_a_divisive_item_is_named_unless_either_side_is_small(tmp_path):
    log = logs.generate({"a": 60, "b": 60}, items=30, each=20, offsets={"b": 0.3})
    planted = log.item < 3
    log.loc[planted, "rating"] = np.where(log.kind[planted] == "b", 5, 1)
    few = log.groupby(["item", "kind"]).cumcount() >= 9
    log = log[
        ~(few & (log.item == 1) & (log.kind == "b") | few & (log.item == 2) & (log.kind == "a"))
    ]
    titles = pd.DataFrame({"item": range(30), "title": HOSTILE_TITLE})
    found = opinions_of(log, items=titles, out=tmp_path)
    assert (found.divisive[0].item, found.divisive[0].title) == ("0", HOSTILE_TITLE)
    assert not {"1", "2"} & {one.item for one in found.divisive}
    page = (tmp_path / "latest/report.html").read_text()
    assert "<iframe" not in page
    assert "The most divisive items" in text_of(page)


def test_the_items_examined_do_not_depend_on_the_order_of_rows():
    log = logs.generate({"a": 15, "b": 15}, items=10, each=20)
    with patch.object(passes, "MOST_ITEMS", 4):
        found = opinions_of(log[::-1])
    assert found.shared_items == 4
    assert found.offsets[1].gap == pytest.approx(opinions_of(log[log.item < 4]).offsets[1].gap)


def test_popquorn(shared_data):
    columns = {"item_column": "instance_id", "rating_column": "offensiveness"}
    summary = distrep.rank(shared_data / "popquorn", attribute="race", **columns).summary
    offsets = {one.name: one for one in summary.attributes["race"].opinions.offsets}
    black = offsets["Black or African American"]
    assert black.gap == pytest.approx(0.29, abs=0.01)
    assert 0 < black.gap_interval[0] < 0.1
    assert "the same items 0.28 higher than those in “White”" in " ".join(leads(summary))
