"""The privacy rule, against a reader who has the whole summary and knows who is in which class."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import distrep
from distrep.fairness.privacy import Census, Disclosure
from tests.audit.oracle import classes_of, report_of

MINIMUM = 10


def solvable(sets, cells):
    """A group of under ten people whose total follows from those of `sets`, as rows of `cells`.

    Any linear combination counts, and every group of up to three cells is tried.
    """
    ids = cells.groupby(list(cells), dropna=False).ngroup().to_numpy()
    people, first = np.bincount(ids), np.unique(ids, return_index=True)[1]
    known = np.array(sets, float).reshape(-1, len(cells))[:, first]
    unknown = np.eye(len(people)) - np.linalg.pinv(known) @ known
    small = np.flatnonzero(people < MINIMUM)
    for count in (1, 2, 3):
        groups = np.array(list(combinations(small, count)), int).reshape(-1, count)
        groups = groups[people[groups].sum(axis=1) < MINIMUM]
        least = np.linalg.eigvalsh(unknown[groups[:, :, None], groups[:, None]])[:, 0]
        if (least < 1e-9).any():
            return cells.iloc[first[groups[least.argmin()]]]
    return None


def published(summary, table):
    """The sets of rows whose predictions, and whose labels, the summary adds up."""
    predictions, labels = [], []
    for attribute in summary.attributes.values():
        values = table[attribute.columns].agg("+".join, axis=1)
        values = values.where(values.isin([c.name for c in attribute.classes]), "(other)")
        for one in attribute.classes:
            members = values == one.name
            predictions += [members] * (one.favorable_rate is not None or bool(one.counts))
            labels += [members] * ("tp" in one.counts or one.bias is not None)
            predictions += [members & (table[summary.control] == k) for k in one.strata]
            for score in one.scores.values():
                edges = [at.threshold for at in score.thresholds]
                band = np.searchsorted(edges, table.s, side="right")
                shown = np.searchsorted(edges, [b.mean_score + 1e-9 for b in score.calibration])
                labels += [members & (band == k) for k in shown]
                rated = [at for at in score.thresholds if (at.tpr, at.fpr) != (None, None)]
                labels += [members & (table.s >= at.threshold) for at in rated]
    left = {}
    for found in summary.search.subgroups if summary.search else []:
        inside = np.all([table[k] == value for k, value in found.conditions.items()], axis=0)
        rows = left.get(found.harm, np.ones(len(table), bool))
        sets = [rows & inside] * (found.rate is not None)
        sets += [rows & ~inside] * (found.rate_of_rest is not None)
        predictions += sets
        labels += sets * (found.harm != "unfavourable")
        left[found.harm] = rows & ~inside
    return predictions, labels


def lopsided(seed):
    """Large and tiny cells side by side, each with a rate of its own."""
    random = np.random.default_rng(seed)
    sizes = random.choice([0, 1, 2, 6, 15, 60, 250], (3, 3, 2))
    sizes[0, :, 0] += 20
    sizes[:, 0, 1] += 20
    cells = [cell for cell, size in np.ndenumerate(sizes) for _ in range(size)]
    table = pd.DataFrame(cells, columns=["a", "b", "k"])
    chance = random.choice([0.15, 0.5, 0.5, 0.8], sizes.shape)[table.a, table.b, table.k]
    table = table.astype(str).assign(p=1 * (random.random(len(table)) < chance))
    table["y"] = np.where(random.random(len(table)) < 0.8, table.p, 1 - table.p)
    return table.assign(s=random.choice([0.2, 0.5, 0.9], len(table), p=[0.7, 0.285, 0.015]))


@pytest.mark.parametrize("seed", range(12))
def test_no_few_people_can_be_solved_for_with_search_thresholds_and_a_control(seed):
    table = lopsided(seed)
    options = {"prediction": "p", "label": "y", "score": "s", "favorable": 1, "control": "k"}
    attribute = "a+b" if seed % 3 else ["a+b", "b+k"]
    summary = distrep.audit(table, attribute=attribute, search="a,b,k", **options).summary
    predictions, labels = published(summary, table)
    assert summary.search.subgroups
    assert min(len(predictions), len(labels)) > 10
    assert solvable(predictions, table[["a", "b", "k"]]) is None
    assert solvable(labels, table[["a", "b", "k", "s"]]) is None


def test_the_same_reader_solves_for_them_once_the_rule_is_off():
    table = lopsided(1)
    options = {"prediction": "p", "label": "y", "score": "s", "favorable": 1, "control": "k"}
    summary = distrep.audit(table, attribute="a+b", min_class_size=1, **options).summary
    predictions, labels = published(summary, table)
    assert solvable(predictions, table[["a", "b", "k"]]) is not None
    assert solvable(labels, table[["a", "b", "k", "s"]]) is not None


@pytest.mark.parametrize("seed", range(40))
def test_any_sets_that_the_rule_admits_leave_no_few_people(seed):
    random = np.random.default_rng(seed)
    people = random.choice([1, 3, 5, 7, 12, 80], 12)
    disclosure = Disclosure([Census({"cell": 12}, np.arange(12), people)], MINIMUM)
    offered = [np.flatnonzero(random.random(12) < random.choice([0.2, 0.5])) for _ in range(30)]
    cells = pd.DataFrame({"cell": np.repeat(np.arange(12), people)})
    admitted = [cells.cell.isin(one) for one in offered if disclosure.admit({"cell": one})]
    assert admitted
    assert solvable(admitted, cells) is None


def from_cells(cells, columns):
    rows = [(*cell, int(k < good)) for cell, (size, good) in cells.items() for k in range(size)]
    return pd.DataFrame(rows, columns=[*columns, "p"])


def test_the_search_names_a_withheld_cell_but_gives_no_figure_of_it():
    cells = {"FA": (400, 200), "MA": (400, 200), "FB": (60, 30), "MB": (1, 1)}
    table = from_cells(cells | {"FC": (300, 30), "MC": (300, 150)}, ["sex", "race"])
    result = distrep.audit(table, prediction="p", attribute="sex+race", search="sex,race")
    found = result.summary.search.subgroups[0]
    assert (found.conditions, found.rate, found.p_adjusted) == (
        {"sex": "F", "race": "C"},
        None,
        None,
    )
    assert "get the unfavourable prediction more often than others" in report_of(result)


@pytest.mark.parametrize("score", [0.97, 0.02])
def test_rates_across_thresholds_do_not_give_the_label_of_one_outlying_person(score):
    random = np.random.default_rng(0)
    scores = np.r_[random.uniform(0, 1, 2000), random.uniform(0.3, 0.7, 199), score]
    table = pd.DataFrame({"g": ["A"] * 2000 + ["B"] * 200, "s": scores})
    table["y"] = 1 * (random.random(2200) < scores)
    summary = distrep.audit(table, score="s", label="y", favorable=0, attribute="g").summary
    assert solvable(published(summary, table)[1], table[["g"]].assign(s=scores // 0.1)) is None
    rates = [at.tpr for at in summary.attributes["g"].classes[1].scores["s"].thresholds]
    assert None in rates
    assert any(rates)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_two_attributes_that_differ_by_one_person_are_not_both_given_in_full(kind):
    cells = {("Oslo", "no"): (300, 150), ("Lyon", "fr"): (300, 120), ("Oslo", "fr"): (1, 1)}
    table = from_cells(cells, ["site", "language"]).assign(y=lambda t: t.p)
    table[["p", "y"]] *= 1 if kind == "binary" else 7
    options = {"prediction": "p", "label": "y", "attribute": ["site", "language"]}
    result = distrep.audit(table, kind=kind, **options)
    assert all(one.counts for one in classes_of(result, "site").values())
    assert not any(one.counts or one.confusion for one in classes_of(result, "language").values())
    assert (
        result.classes.query("attribute == 'language'")
        .filter(regex="bias$|^rate")
        .isna()
        .all(axis=None)
    )


def test_a_small_table_with_several_unrelated_attributes_withholds_nothing():
    random = np.random.default_rng(0)
    columns = {"race": [10, 12, 28, 100], "sex": [70, 80], "age": [30] * 5, "site": [15] * 10}
    table = pd.DataFrame(
        {k: random.permutation(np.repeat(range(len(n)), n)) for k, n in columns.items()}
    )
    result = distrep.audit(table.assign(p=table.index % 2), prediction="p", attribute=list(columns))
    assert result.classes.favorable_rate.notna().all()


@pytest.mark.parametrize("kind", ["binary", "regression"])
@pytest.mark.parametrize("taken", range(165, 171))
def test_no_figure_within_a_control_tells_the_one_person_of_a_thin_stratum(taken, kind):
    def audited(outcome):
        cells = {"Ax": (300, 180), "Ay": (900, 500), "By": (1, outcome)}
        table = from_cells(cells | {"Bx": (400, taken - outcome)}, ["g", "k"])
        if kind == "regression":
            table = table.assign(p=50 + 10 * table.p, y=60)
        options = {"prediction": "p", "label": "y" if "y" in table else None}
        return classes_of(
            distrep.audit(table, kind=kind, attribute="g", control="k", **options), "g"
        )

    one, two = audited(0), audited(1)
    assert one == two
    if kind == "binary":
        assert one["B"].controlled_ratio == pytest.approx(taken / 400 / 0.6, abs=0.01)
    else:
        assert one["B"].controlled_gaps["bias"].gap == pytest.approx(6 - taken / 40, abs=0.1)


@pytest.mark.parametrize("sites", [2, 30])
def test_no_figure_within_a_control_tells_one_person_where_no_stratum_is_thin(sites):
    """The control is the site, but for one man. The sums by sex and site are all published."""

    def by_sex(outcome):
        cells = {(sex, k, k): (200, 60 + 3 * k) for sex in "FM" for k in range(sites)}
        cells |= {("F", 0, 0): (500, 90), ("M", 1, 1): (400, 250 - outcome)}
        table = from_cells(cells | {("M", 1, 0): (1, outcome)}, ["sex", "site", "k"])
        options = {"prediction": "p", "label": "y", "control": "k", "label_positive": 1}
        result = distrep.audit(table.assign(y=1), attribute="sex+site", **options)
        return classes_of(result, "sex")

    one, two = by_sex(0), by_sex(1)
    assert one["F"].controlled_ratio
    assert one["F"].controlled_gaps["tpr"].gap
    assert one == two


def test_the_mean_scores_of_bands_do_not_give_the_score_of_one_outlying_person():
    def score_of_b(outlier):
        random = np.random.default_rng(0)
        scores = np.r_[random.random(500), random.uniform(0, 0.5, 300), outlier, [np.nan] * 9]
        table = pd.DataFrame({"g": ["A"] * 500 + ["B"] * 310, "s": scores})
        table["y"] = random.integers(0, 2, 810)
        result = distrep.audit(table, score="s", label="y", favorable=1, attribute="g")
        found = classes_of(result, "g")["B"].scores["s"]
        assert sum(band.rows for band in found.calibration) == 300
        return 301 * found.mean - sum(band.rows * band.mean_score for band in found.calibration)

    assert score_of_b(0.97) != pytest.approx(0.97, abs=0.01)


def twins(seed):
    """Two tables with the same published sums, in which the one man of race C differs."""
    random = np.random.default_rng(seed)
    sizes = {"FA": 400, "MA": 400, "FB": 70, "MB": 50, "FC": 30, "MC": 1}
    cells = np.repeat(list(sizes), list(sizes.values()))
    table = pd.DataFrame(map(tuple, cells), columns=["sex", "race"])
    table["y"] = 1 * (random.random(len(table)) < 0.5)
    chance = (0.2 + 0.6 * table.y) * np.where(table.race == "A", 1, 0.7)
    table["p"] = 1 * (random.random(len(table)) < chance)
    table.loc[cells == "MC", ["y", "p"]] = 1, 0
    twin = table.copy()
    for cell, was in {"MC": 0, "FC": 1, "MB": 1, "FB": 0}.items():
        twin.loc[table.index[(cells == cell) & (table.y == 1) & (table.p == was)][0], "p"] = 1 - was
    return table, twin


@pytest.mark.parametrize("seed", range(6))
def test_the_verdicts_of_withheld_classes_do_not_tell_one_persons_outcome(seed):
    options = {"prediction": "p", "label": "y", "attribute": "sex+race"}
    one, two = (distrep.audit(table, **options).summary for table in twins(seed))
    withheld = [c for c in one.attributes["sex+race"].classes if c.judged and not c.counts]
    assert len(withheld) == 3
    assert one.attributes == two.attributes


def scored(rows=400):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.repeat(["A", "B"], rows), "s": random.random(2 * rows)})
    return table.assign(y=1 * (random.random(2 * rows) < table.s))


@pytest.mark.parametrize(("minimum", "tells"), [(1, True), (MINIMUM, False)])
def test_an_auc_does_not_give_the_label_of_the_one_person_without_a_score(minimum, tells):
    table = scored()
    table.loc[0, "s"] = np.nan
    options = {"score": "s", "label": "y", "favorable": 1, "min_class_size": minimum}
    area = classes_of(distrep.audit(table, attribute="g", **options), "g")["A"].scores["s"].auc
    positive = table.y[1:400].sum()
    pairs = area * positive * (399 - positive)
    assert (abs(pairs - round(pairs)) < 1e-6) == tells
    assert area == pytest.approx(roc_auc_score(table.y[1:400], table.s[1:400]), abs=0.01)


@pytest.mark.parametrize("favorable", [0, 1])
def test_a_cut_off_is_not_the_score_of_someone_whose_label_it_gives_away(favorable):
    table, options = scored(), {"score": "s", "label": "y", "favorable": favorable}
    exact, moved = (
        distrep.audit(table, attribute="g", min_class_size=minimum, **options)
        .summary.attributes["g"]
        .scores["s"]
        .remedies
        for minimum in (1, MINIMUM)
    )
    assert list(table.y[table.s == exact[0].cutoffs["A"].threshold]) == [favorable]
    for true, shown in zip(exact, moved, strict=True):
        assert shown.accuracy == true.accuracy
        for name, cutoff in shown.cutoffs.items():
            scores = table.s if shown is moved[0] else table.s[table.g == name]
            under = (scores < cutoff.threshold).sum()
            assert under % MINIMUM == 0
            assert abs(under - (scores < true.cutoffs[name].threshold).sum()) <= MINIMUM / 2


@pytest.mark.parametrize("kind", ["binary", "regression"])
@pytest.mark.parametrize(("added", "is_withheld"), [("FB", True), ("MB", False)])
def test_history_does_not_give_the_outcome_of_a_row_that_was_added(
    added, is_withheld, kind, tmp_path
):
    """Forty rows of M and A are new, and so is one more. In the second case, M hides that one."""
    cells = {"FA": (300, 100), "MA": (300, 150), "FB": (200, 80), "MB": (200, 90)}
    first = from_cells(cells, ["sex", "race"])
    grown = pd.concat([first, from_cells({"MA": (40, 20), added: (1, 1)}, ["sex", "race"])])
    options = {"kind": kind, "prediction": "p", "attribute": ["sex", "race"], "out": tmp_path}
    for period, table in (("2026-01", first), ("2026-02", grown), ("2026-03", grown)):
        table = table.assign(p=table.p * (7 if kind == "regression" else 1))
        result = distrep.audit(table, period=period, **options)
        for point in result.summary.trend[:1]:
            assert list(point.values) == ["sex"] * (not is_withheld)
        if period == "2026-02":
            assert result.summary.previous.withheld == ["sex"] * is_withheld + ["race"]
            assert not any(one.previous for one in classes_of(result, "race").values())
            is_shown = kind == "binary" and not is_withheld
            assert bool(classes_of(result, "sex")["F"].previous) == is_shown
            assert "The earlier figures by" in report_of(result)
    assert len(result.summary.trend) == 3


@pytest.mark.parametrize("keep", [2, 10])
def test_a_growing_table_keeps_the_periods_that_are_far_enough_apart(keep, tmp_path):
    """F gains six rows a month, so only every other month may be shown."""
    for month in range(1, 6):
        cells = {"F": (100 + 6 * month, 40 + month), "M": (300 + 50 * month, 150 + 20 * month)}
        options = {"period": f"2026-0{month}", "out": tmp_path, "keep": keep}
        result = distrep.audit(
            from_cells(cells, ["sex"]), prediction="p", attribute="sex", **options
        )
    shown = [point.period[-1] for point in result.summary.trend if point.values]
    assert shown == (["1", "3", "5"] if keep == 10 else ["3", "5"])


def test_a_backfill_is_not_shown_beside_a_period_with_one_row_more(tmp_path):
    periods = {"2026-01": (301, 101), "2025-12": (300, 100), "2026-02": (600, 210)}
    for period, women in periods.items():
        table = from_cells({"F": women, "M": (300, 150)}, ["sex"])
        result = distrep.audit(table, prediction="p", attribute="sex", period=period, out=tmp_path)
    assert [bool(point.values) for point in result.summary.trend] == [False, True, True]


def test_history_compares_other_people_in_classes_of_almost_the_same_size(tmp_path):
    for cells in ({"F": (300, 100), "M": (300, 150)}, {"F": (301, 120), "M": (300, 150)}):
        table = from_cells(cells, ["sex"])
        result = distrep.audit(table, prediction="p", attribute="sex", out=tmp_path)
    assert classes_of(result, "sex")["F"].previous.change == pytest.approx(120 / 301 - 1 / 3)
