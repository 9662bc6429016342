"""The figures of each class and pair: under weights, and among very many classes."""

from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy import stats

from distrep.disparity import checks, describe
from distrep.disparity.findings import class_findings, unfairness
from distrep.disparity.gaps import gaps, holm
from distrep.disparity.moments import Moments
from distrep.disparity.ranks import KeyCounts, RankSums, sort_keys
from distrep.errors import InputError
from tests.disparity import logs
from tests.report.samples import text_of


def check(seed, layout, **where):
    log = logs.generate({"a": 30, "b": 15, None: 11}, seed=seed)
    log = logs.with_weights(log, seed) if seed % 3 else log
    plain = logs.rank(log, attribute="kind")
    result = logs.rank(log, layout, harmonize="kind", liked_from=3, **where)
    attribute = result.summary.attributes["kind"]
    for stage, run in (("before", plain), ("after", result)):
        rows = logs.as_scored(log, run, 10)
        good, liked = rows.item.map(run.items.set_index("item").score) >= 3, rows.rating >= 3
        audits = getattr(attribute.service, stage).classes
        for one, audit in zip(attribute.classes, audits, strict=True):
            own, say = rows.kind == one.name, rows.w * rows.c
            assert one.rating_share == pytest.approx(own.mean())
            assert getattr(one, stage).weight_share == pytest.approx(say[own].sum() / say.sum())
            assert audit.rows == own.sum()
            assert audit.accuracy == pytest.approx(np.average(good == liked, weights=rows.w * own))
            assert audit.tpr == pytest.approx(np.average(good, weights=rows.w * own * liked))


@settings(max_examples=8)
@given(logs.seeds, logs.layouts)
def test_shares_and_the_ranking_audit_honour_weights(seed, layout):
    check(seed, layout)


def test_they_do_so_on_a_cluster(cluster):
    check(1, None, client=cluster)


def test_millions_of_tied_users_do_not_overflow_the_rank_test():
    values = [
        np.repeat([0.5, 0.9, 1], counts) for counts in ([900, 5, 3_000_000], [1000, 9, 3_000_000])
    ]
    reputations = np.concatenate(values)
    classes = np.repeat([0, 1], [len(part) for part in values]).astype(np.int32)
    counted = KeyCounts.of(sort_keys(reputations, classes))
    ranks = RankSums.of(counted, np.zeros(2, np.int64), np.bincount(classes))
    found = gaps(Moments.of(reputations, classes, 2), ranks, np.array([0]), np.array([1]))
    assert found.p[0] == pytest.approx(stats.mannwhitneyu(*values).pvalue, rel=1e-6)
    interval = stats.ttest_ind(*values, equal_var=False).confidence_interval()
    assert found.dr[0] + found.margin[0] == pytest.approx(interval.high, rel=1e-6)


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_of_too_many_pairs_the_widest_and_the_largest_are_listed(tmp_path):
    log = logs.generate({f"k{k}": 30 + k for k in range(40)}, offsets={"k0": 2, "k1": 1.5})
    every = logs.rank(log, attribute="kind").summary.attributes["kind"]
    with patch.object(describe, "MOST_PAIRS", 100):
        summary = logs.rank(log, attribute="kind", out=tmp_path).summary
    some = summary.attributes["kind"]
    assert (len(every.pairs), every.all_pairs, len(some.pairs)) == (780, None, 100)
    assert all(pair in every.pairs for pair in some.pairs)
    assert max(every.pairs, key=lambda pair: abs(pair.before.dr)) in some.pairs
    largest = set(combinations([f"k{k}" for k in range(28, 40)], 2))
    assert largest <= {(pair.a, pair.b) for pair in some.pairs}
    told = sum(pair.before.p_adjusted < 0.05 for pair in every.pairs)
    assert told > 34
    assert f"{told} of the 780 pairs" in next(class_findings(summary.attributes, None)).detail
    assert "Only 12 of the 40 classes" in text_of((tmp_path / "latest/report.html").read_text())


def test_the_summary_does_not_grow_with_the_square_of_the_classes(tmp_path):
    log = logs.generate({"a": 2500}, each=4)
    log = log.assign(first=log.user % 250, second=log.user // 10)
    logs.rank(log, harmonize="first", attribute="second", out=tmp_path)
    assert (tmp_path / "latest/summary.json").stat().st_size < 5e6


@pytest.mark.parametrize("limit", ["MOST_ATTRIBUTES", "MOST_CLASSES"])
def test_too_many_attributes_are_refused_before_scoring(limit, caplog):
    log = logs.generate({"a": 20, "b": 20}).assign(parity=lambda log: log.user % 2)
    caplog.set_level("INFO", "distrep")
    with patch.object(checks, limit, 1), pytest.raises(InputError, match="Measure fewer"):
        logs.rank(log, attribute=["kind", "parity"])
    assert "build: done" in caplog.text
    assert "iteration" not in caplog.text


def test_whether_anyone_is_treated_unfairly():
    def answer(log, **options):
        found = unfairness(logs.rank(log, **options).summary.attributes)
        return found.tone, found.answer

    log = logs.generate({"a": 600, "b": 600})
    assert answer(log)[0] == "unknown"
    assert answer(log, attribute="kind") == (
        "calm",
        "By kind, no class is shown to get noticeably less say.",
    )
    sparse = log.assign(kind=log.kind.where(log.user % 5 < 2))
    assert "known for only 40.0% of raters" in answer(sparse, attribute="kind")[1]

    # Class b strays further from the scores, but never across the line between liked and not.
    random = np.random.default_rng(0)
    strays = random.random(len(log)) * np.where(log.kind == "b", 1.9, 0.5)
    noisy = log.assign(rating=np.where(log.item % 2, 5 - strays, 1 + strays))
    tone, sentence = answer(noisy, attribute="kind", liked_from=3)
    assert (tone, sentence[:27]) == ("alert", "By kind, raters in “b” get ")
    assert answer(noisy, harmonize="kind", liked_from=3)[0] == "calm"
    both = pd.concat([noisy, (noisy.user % 2).rename("parity")], axis=1)
    assert answer(both, attribute=["parity", "kind"], liked_from=3) == (tone, sentence)


def test_means_made_equal_have_no_gap_left_by_rounding():
    # The report's verdict once turned on whether a gap was 0 or 1e-16.
    log = logs.generate(dict.fromkeys("abcdef", 60))
    result = logs.rank(log, harmonize="kind", harmonize_by="moments")
    assert {pair.after.dr for pair in result.summary.attributes["kind"].pairs} == {0}
