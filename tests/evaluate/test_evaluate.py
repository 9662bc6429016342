"""`distrep evaluate` scores each split as `rank` would, and says which method to use."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rich.console import Console

import distrep
from benchmarks.accuracy import generated_log
from distrep.blocks.sizing import TaskSizes
from distrep.commands.evaluate import command, report, splits
from distrep.errors import InputError
from distrep.report import terminal
from tests.evaluate.test_measures import agreement_of
from tests.screening.logs import joined
from tests.screening.test_harm import LEVERS, LOG

QUICK = {"splits": 4, "scale": (1, 5), "method": ["weighted", "calibrated"]}


def evaluate(log, **options):
    return distrep.evaluate(log, **QUICK | options)


def said(result):
    console = Console(width=200)
    with console.capture() as captured:
        terminal.show(report.body(result.summary), console)
    return captured.get()


def figures(result):
    """Every number that was measured, in one array."""
    table = result.methods.drop(columns="method")
    cells = [np.array(cell, float).ravel() for cell in table.to_numpy().ravel()]
    return np.concatenate([*cells, [point.agreement for point in result.summary.holdout.curve]])


@pytest.fixture(scope="module")
def small():
    log, truth = generated_log(0, users=150, items=40, ratings=1500)
    log["kind"] = np.where(log["user"] % 2, "odd", "even")
    log["w"] = 1 + log["item"] % 3 + log["user"] % 2
    return log, pd.DataFrame({"item": np.arange(len(truth)), "truth": truth})


def with_positions(log, **options):
    """The result, and each split's position of every user."""
    positions, draw = [], splits.UserSplit.draw

    def watched(prepared, hashes, seed, number):
        split = draw(prepared, hashes, seed, number)
        users = pa.concat_arrays([bucket.users.load() for bucket in prepared.buckets])
        own = np.concatenate([split.positions(stored) for stored in hashes])
        positions.append(pd.Series(own, users.to_pylist()))
        return split

    with patch.object(splits.UserSplit, "draw", watched):
        return evaluate(log, **options), positions


@pytest.mark.parametrize("options", [{}, {"harmonize": "kind", "min_class_size": 3}])
def test_agreement_is_that_of_ranking_the_fitted_users_alone(small, options):
    log, _ = small
    options = {"screen": "off", "scale": (1, 5), **options}
    result, positions = with_positions(log, **options)
    found = {name: [] for name in ("mean", "bayesian", "weighted", "calibrated")}
    for position in positions:
        place = log["user"].map(position)
        fitted = log[place < 0.25]
        assert fitted["user"].nunique() == pytest.approx(len(position) / 4, abs=2)
        runs = {name: distrep.rank(fitted, method=name, **options) for name in QUICK["method"]}
        scores = {name: run.items.set_index("item")["rank_score"] for name, run in runs.items()}
        means, counts = (fitted.groupby("item")["rating"].agg(how) for how in ("mean", "size"))
        m = runs["weighted"].summary.ranking.prior
        scores |= {"mean": means, "bayesian": (counts * means + m * means.mean()) / (counts + m)}
        for name, own in scores.items():
            judged = log[place >= 0.6].assign(score=log["item"].map(own).fillna(own.mean()))
            by_user = judged.round(12).groupby("user")[["rating", "score"]]
            found[name] += [agreement_of(rated.to_numpy()) for _, rated in by_user]
    agreement = {method.method: method.agreement for method in result.summary.methods}
    assert agreement == pytest.approx({name: np.nanmean(own) for name, own in found.items()})
    assert result.summary.holdout.curve[2].agreement == pytest.approx(agreement["bayesian"])
    assert not positions[0].equals(positions[1])


@pytest.mark.parametrize("is_cleared", [False, True])
def test_each_split_is_screened_and_held_as_rank_would(is_cleared):
    parts = [part.assign(item=100 + n) for n, case in enumerate(LEVERS.values()) for part in case]
    log, options = joined(LOG, *parts), {"scale": "1:5", "method": "calibrated"}
    if is_cleared:
        options["cleared"] = distrep.rank(log, **options).incidents
    with patch.object(command, "_completed", wraps=command._completed) as completed:
        _, positions = with_positions(log, **options)
    fitted = distrep.rank(log[log["user"].map(positions[0]) < 0.25], **options)
    assert fitted.incidents.empty == is_cleared
    scores, _ = completed.call_args_list[2].args
    assert np.sort(scores) == pytest.approx(np.sort(fitted.items["rank_score"]))


def test_large_unsigned_ids_are_split_as_their_text_is(small):
    log = small[0].assign(user=small[0]["user"].astype(np.uint64) + np.uint64(2**63))
    as_text = log.astype({"user": str})
    np.testing.assert_allclose(*(figures(evaluate(own, method="li")) for own in (log, as_text)))


def test_no_figure_depends_on_layout_format_or_scheduler(small, cluster, tmp_path):
    log, truth = small
    options = {"truth": truth, "weight_column": "w", "method": "calibrated"}
    expected = figures(evaluate(log, threads=1, **options))
    log.sample(frac=1, random_state=0).to_csv(tmp_path / "log.csv", index=False)
    with patch.object(TaskSizes, "of", lambda *_: TaskSizes(800, 700, 33, 3)):
        for where in ({"threads": 2}, {"client": cluster}):
            found = figures(evaluate(tmp_path / "log.csv", **options, **where))
            np.testing.assert_allclose(found, expected, atol=1e-9)
    assert figures(evaluate(log, seed=1, **options))[0] != expected[0]


def test_it_names_a_method_that_is_clearly_better(tmp_path):
    random = np.random.default_rng(0)
    user, item = random.integers(0, 400, 12_000), random.integers(0, 600, 12_000)
    # Leniency varies more than quality does, which an average cannot see through.
    stars = 3 + random.normal(0, 0.8, 400)[user] + random.normal(0, 0.4, 600)[item]
    stars = (stars + random.normal(0, 0.3, 12_000)).clip(1, 5)
    result = evaluate(pd.DataFrame({"user": user, "item": item, "rating": stars}), out=tmp_path)
    best = result.summary.method("calibrated")
    assert result.summary.recommended == "calibrated"
    assert best.worth_interval[0] > 1.5
    assert result.summary.method("bayesian").worth == pytest.approx(1)
    sentence = f"Use --method calibrated: it agrees with held-out users {best.agreement:.1%}"
    assert sentence in said(result)
    assert sentence in (tmp_path / "latest/report.html").read_text()


def test_it_names_no_method_where_ratings_are_noise(small):
    log = small[0].assign(rating=np.random.default_rng(0).integers(1, 6, len(small[0])))
    result = evaluate(log)
    assert result.summary.recommended is None
    assert "No method is clearly better" in said(result)
    assert all(low < 0.5 < high for low, high in result.methods["agreement_interval"])


def test_error_is_that_of_the_published_rank_scores(small, tmp_path):
    log, truth = small
    lines = [f"{item},{value}" for item, value in truth.itertuples(index=False)]
    (tmp_path / "known.csv").write_text("\n".join(["item,grade", "999,3", "0,", *lines[1:]]))
    result = evaluate(log, truth=tmp_path / "known.csv", weight_column="w", out=tmp_path / "out")
    items = distrep.rank(log, method="calibrated", weight_column="w", scale=(1, 5)).items
    items = items[items["item"] > 0].merge(truth)
    error, of_mean = (
        np.sqrt(((items[column] - items["truth"]) ** 2).mean()) for column in ("rank_score", "mean")
    )
    found = result.summary.method("calibrated").truth
    assert (found.error, found.over_mean.value) == pytest.approx((error, 1 - error / of_mean))
    assert result.summary.known_items == len(items)
    assert "against the known values" in said(result)
    assert "Known values" in (tmp_path / "out/latest/report.html").read_text()


def test_a_class_too_small_for_a_split_is_named_as_the_cause(small):
    log = small[0].assign(kind=np.where(small[0]["user"] < 12, "few", "many"))
    with pytest.raises(InputError, match=r"A split fits 3\d users.*--min-class-size"):
        evaluate(log, harmonize="kind")


def test_known_values_that_are_the_plain_means_leave_nothing_to_gain(small):
    truth = small[0].groupby("item", as_index=False)["rating"].mean()
    assert "an average already matches" in said(evaluate(small[0], truth=truth))


def test_known_values_serve_where_no_user_can_be_held_out(small, tmp_path):
    log, truth = small
    one_each = log.assign(user=np.arange(len(log)))
    with pytest.raises(InputError, match=r"Too few users have rated two items.*--truth"):
        evaluate(one_each)
    with pytest.raises(InputError, match="of 10 users is fewer"):
        evaluate(log[log["user"] < 10])
    result = evaluate(one_each, truth=truth, out=tmp_path)
    assert result.summary.holdout is None
    assert "was not measured" in (tmp_path / "latest/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(item=t["item"] + 1000), "covers 0 of the log's items"),
        (lambda t: t.assign(truth=t["truth"] * 20), "outside the ratings' scale"),
        (lambda t: pd.concat([t, t.head(2)]), "repeats an item in 2 rows"),
        (lambda t: t.assign(truth="good"), "Give a number"),
        (lambda t: t.set_axis(["a", "b"], axis=1).assign(c=1), "name them `item` and `truth`"),
    ],
)
def test_a_truth_table_that_cannot_be_used_is_refused(small, change, message):
    log, truth = small
    with pytest.raises(InputError, match=message):
        evaluate(log, truth=change(truth))
