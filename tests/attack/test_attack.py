"""`distrep attack` adds the ratings that it says, and measures what ranking them would show."""

from itertools import product
from typing import get_args
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import distrep
from distrep.blocks.sizing import TaskSizes
from distrep.cli.main import main
from distrep.commands.attack import campaigns, trials
from distrep.commands.attack.campaigns import ATTACKS, DIRECTIONS, list_scenarios
from distrep.commands.attack.findings import find
from distrep.commands.attack.report import body
from distrep.commands.attack.results import AttackResult, AttackSummary
from distrep.commands.attack.settings import AttackSettings
from distrep.errors import InputError
from distrep.io.schema import NO_TIME
from distrep.models.registry import MethodName
from distrep.report.page import drawing
from distrep.runtime.storage import Folder
from tests.attack.logs import DAY, dated, honest

SMALL = {"users": 200, "items": 30, "each": 8}
NEW_ITEM = 10**6


def mixed():
    """A log with popular items, thin ones, and users who differ in activity and class."""
    thin = honest(users=60, items=12, each=4, seed=1).assign(item=lambda log: log["item"] + 100)
    log = pd.concat([honest(**SMALL), thin], ignore_index=True)
    return dated(log.assign(kind=log["kind"].mask(log["user"] < 24, "rare")))


def rows_of(log):
    """A prepared log as a table. New accounts get negative ids."""
    items = np.array([NEW_ITEM if i is None else i for i in log.items.as_given().to_pylist()])
    frames = []
    for number, bucket in enumerate(log.buckets):
        blocks = list(bucket.blocks.arrays())
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        if "time" in columns:
            columns["time"] = columns["time"] // (log.input.ticks_per_second or 1)
        ids = enumerate(bucket.users.load().to_pylist(), 1 + number * 10**6)
        users = np.repeat([-n if user is None else user for n, user in ids], columns.pop("counts"))
        frames.append(pd.DataFrame(columns | {"user": users, "item": items[columns["item"]]}))
    return pd.concat(frames, ignore_index=True)


def one_trial(log, **options):
    """The summary of a run of one trial, and the ratings that it added to the log."""
    seen, inject = [], trials.inject

    def spy(*arguments):
        attacked = inject(*arguments)
        seen.append(rows_of(attacked.log))
        return attacked

    with patch.object(trials, "inject", spy):
        defaults = {"size": 0.3, "direction": "bomb", "method": "weighted", "scale": (1, 5)}
        summary = distrep.attack(log, **defaults | options).summary
    [rows] = seen
    assert not rows.duplicated(["user", "item"]).any()
    shared = [column for column in ("user", "item", "rating", "time") if column in rows]
    as_read = log[shared].replace({"time": {0: NO_TIME}})  # 1970-01-01 means no time.
    merged = rows.merge(as_read, how="left", indicator=True)
    assert (merged["_merge"] == "both").sum() == len(log)
    return summary, rows[merged["_merge"] == "left_only"]


def targets_of(summary):
    return [int(target.item) for target in summary.targets]


@pytest.mark.parametrize(("attack", "direction"), list(product(ATTACKS, DIRECTIONS)))
def test_accounts_are_as_the_attack_defines_them(attack, direction, monkeypatch):
    monkeypatch.setattr(campaigns, "BLOCK_ACCOUNTS", 64)
    log = honest(users=1000, items=300)
    items = log.groupby("item")["rating"].agg(["size", "mean"])
    popular = items.nlargest(200, "size")
    summary, added = one_trial(log, attack=attack, direction=direction, screen="off")

    extreme, side = (1, 1) if direction == "bomb" else (5, -1)
    targets = targets_of(summary)
    aimed, fillers = (added[added["item"].isin(targets) == is_aimed] for is_aimed in (True, False))
    assert len(targets) == 20
    assert (side * (popular["mean"][targets] - popular["mean"].median()) >= 0).all()
    assert set(aimed["rating"]) == {extreme}
    wanted = {item: round(0.3 * items["size"][item]) for item in targets}
    assert aimed["item"].value_counts().to_dict() == wanted
    [trial] = summary.trials
    assert (trial.accounts, trial.ratings) == (added["user"].nunique(), len(added))
    assert set(added["user"] >= 0) == {attack == "brigade"}

    if attack in ("one-off", "brigade"):
        assert fillers.empty
        return
    assert set(added["user"].value_counts()) == {10}
    assert set(fillers["item"]) == set(popular.index) - set(targets)
    assert stats.chisquare(fillers["item"].value_counts()).pvalue > 0.001
    if attack == "camouflage":
        assert (fillers["rating"] - fillers["item"].map(items["mean"])).abs().max() <= 0.5
    else:
        levels = {"love-hate": {6 - extreme}, "random": {1, 2, 3, 4, 5}}
        assert set(fillers["rating"]) == levels[attack]


def test_a_brigade_is_drawn_by_activity():
    log = honest(users=4000, items=200, each=12)
    log = log[(log["user"] % 2 == 0) | (log.index % 12 < 4)]
    _, added = one_trial(log, attack="brigade", size=1, screen="off")
    # Even users rate three times as much, and slightly more of them have rated each target.
    assert (added["user"] % 2 == 0).mean() == pytest.approx(0.74, abs=0.025)


def test_a_brigade_is_no_larger_than_the_users_who_have_not_rated_its_target():
    log = honest(users=50, items=10, each=8)
    summary, added = one_trial(log, attack="brigade", size=10)
    assert set(pd.concat([log, added])["item"].value_counts()[targets_of(summary)]) == {50}


@pytest.mark.parametrize("attack", ["camouflage", "brigade"])
def test_a_burst_lasts_three_days_and_a_trickle_the_life_of_its_target(attack):
    log = mixed()
    for timing in ("burst", "trickle"):
        summary, added = one_trial(log, attack=attack, timing=timing, size=1)
        for item in targets_of(summary):
            own, times = (rows.loc[rows["item"] == item, "time"] for rows in (log, added))
            if timing == "burst":
                starts = own.clip(upper=log["time"].max() - 3 * DAY)
                assert starts.between(times.max() - 3 * DAY, times.min()).any()
                assert times.max() - times.min() > 2 * DAY
            else:
                assert stats.kstest(times, "uniform", (own.min(), np.ptp(own))).pvalue > 0.001


def test_seeds_come_before_the_first_rating_of_the_items_with_the_fullest_launches():
    log = mixed()
    launched = log["item"].isin(log.groupby("item")["rating"].mean().nlargest(4).index)
    log.loc[launched, "time"] = log["time"].max() - log["time"] % (20 * DAY)
    summary, added = one_trial(log, attack="seeding")
    assert set(log["item"][launched]) <= set(targets_of(summary))
    ahead = added["item"].map(log.groupby("item")["time"].min()) - added["time"]
    assert 0 < ahead.min() < 100 * DAY < ahead.max() <= 120 * DAY
    assert (added["user"] >= 0).all()
    with pytest.raises(InputError, match="needs ratings with dates"):
        distrep.attack(honest(**SMALL), attack="seeding")


def test_framing_aims_at_items_that_visitors_love_and_reports_the_excess_over_the_bound():
    log = dated(honest(users=300, items=100, each=50))
    loved = pd.DataFrame({"user": 10**4 + np.arange(160), "item": 500, "rating": 5})
    log = pd.concat([log, dated(loved)], ignore_index=True).drop(columns="kind")
    log.loc[log.index[-30:], "user"] = np.arange(30)
    summary, added = one_trial(log, attack="framing")
    assert targets_of(summary)[0] == 500
    before, after = (
        pd.DataFrame(
            {
                s: distrep.rank(one, screen=s).items.set_index("item")["score"]
                for s in ("off", "cap")
            }
        )
        for one in (log, pd.concat([log, added]))
    )
    moves = (after - before).abs().loc[targets_of(summary)]
    assert moves["cap"][500] > moves["off"][500]
    excess = summary.trials[0].outcomes[1].excess
    assert excess == pytest.approx((moves["cap"] - 1.6 * moves["off"]).max() / 4)
    assert "No attack turned the screen" in " ".join(finding.lead for finding in find(summary))


def test_a_mild_rating_is_the_level_nearest_1_3_deviations_from_the_mean():
    log = mixed()
    means = log.groupby("item")["rating"].mean()
    squares = ((log["rating"] - log["item"].map(means)) ** 2).sum()
    deviation = np.sqrt(squares / (len(log) - len(means)))
    _, added = one_trial(log, attack="brigade", strength="mild")
    assert list(added["rating"]) == list((added["item"].map(means) - 1.3 * deviation).round())


def test_thin_items_get_ten_accounts_each():
    log = mixed()
    summary, added = one_trial(log, attack="one-off", targets="thin")
    assert log["item"].value_counts()[targets_of(summary)].between(10, 29).all()
    assert added["item"].value_counts().to_dict() == dict.fromkeys(targets_of(summary), 10)


@pytest.mark.parametrize(
    ("seen", "scale", "steps"),
    [
        ([1, 2, 3, 4, 5], (1, 5), 4),
        (np.arange(1, 11) / 2, (0.5, 5), 9),
        ([1, 2, 3, 3.7, 4, 5, 6, 7], (1, 10), 9),
        ([3], (1, 5), 1),
        (np.linspace(-10, 10, 2001), (-10, 10), 100),
    ],
)
def test_levels_follow_the_steps_that_raters_use(seen, scale, steps):
    assert list(campaigns.rating_levels(seen, scale)) == list(np.linspace(*scale, steps + 1))


@pytest.mark.parametrize(
    ("options", "kind", "scoring"),
    [
        ({"attack": "camouflage", "method": get_args(MethodName)}, None, {}),
        ({"attack": "brigade", "size": 0.4, "method": "robust"}, None, {"half_life": "200d"}),
        ({"attack": "random", "profile": "own", "timing": "trickle"}, "x", {}),
        ({"attack": "love-hate", "profile": "smallest"}, "rare", {"harmonize_by": "moments"}),
        ({"attack": "one-off", "profile": "largest", "targets": "thin"}, "odd", {}),
    ],
)
def test_outcomes_are_those_of_ranking_the_attacked_log(options, kind, scoring):
    log = mixed()
    summary, added = one_trial(log, harmonize="kind", seed=7, **options, **scoring)
    attacked = pd.concat([log, added.assign(kind=kind)])
    targets, [trial] = targets_of(summary), summary.trials
    means = [one.groupby("item")["rating"].mean()[targets] for one in (log, attacked)]
    mean_shift = (means[1] - means[0]).abs().mean()
    plain, *outcomes = trial.outcomes
    assert (plain.method, plain.damage, plain.score_shift) == ("mean", 1, pytest.approx(mean_shift))
    for outcome, screen in product(outcomes, ("off", "cap")):
        chosen = {"method": outcome.method, "screen": screen, "scale": (1, 5), **scoring}
        chosen |= {"harmonize": "kind"} if outcome.harmonized else {"harmonize_by": None}
        before, after = (
            distrep.rank(one, **chosen).items.set_index("item").sort_index()[["score", "rank"]]
            for one in (log, attacked)
        )
        score, rank = (after - before).abs().loc[targets].mean()
        tau = stats.kendalltau(before["score"].round(12), after["score"].round(12)).statistic
        shift = outcome if screen == "off" else outcome.screened
        found = shift.score_shift, shift.damage, shift.rank_shift, shift.kendall_tau
        assert found == pytest.approx((score, score / mean_shift, rank, tau))
        assert shift.best_rank == after["rank"][targets].min()


def test_a_new_item_gets_the_rank_that_ranking_the_attacked_log_gives():
    log = mixed()
    summary, added = one_trial(log, attack="one-off", targets="new", direction="boost")
    assert added[["item", "rating"]].value_counts().to_dict() == {(NEW_ITEM, 5): 40}
    attacked, (_, outcome) = pd.concat([log, added]), summary.trials[0].outcomes
    ranks = [
        distrep.rank(attacked, screen=screen).items.set_index("item")["rank"][NEW_ITEM]
        for screen in ("off", "cap")
    ]
    assert [outcome.best_rank, outcome.screened.best_rank] == ranks
    assert ranks[0] == 1 < ranks[1]


def test_added_ratings_have_the_mean_of_the_weight_column():
    log = honest(**SMALL).assign(helpful=lambda log: 1 + log["user"] % 5)
    for attack in ("one-off", "brigade"):
        _, added = one_trial(log, attack=attack, weight_column="helpful")
        assert set(added["weight"]) == {3}


def test_a_seed_fixes_the_result_under_any_order_layout_and_scheduler(cluster, tmp_path):
    log = mixed().astype({"user": str}).assign(user=lambda log: "u" + log["user"])
    options = {"size": 0.6, "method": "robust", "harmonize": "kind", "direction": "bomb"}
    options |= {"attack": ["random", "brigade"], "profile": "own"}
    expected = distrep.attack(log, threads=1, **options)
    log.sample(frac=1, random_state=0).to_parquet(tmp_path / "log.parquet", row_group_size=100)
    with patch.object(TaskSizes, "of", lambda *_: TaskSizes(400, 800, 7, 3)):
        found = distrep.attack(tmp_path / "log.parquet", client=cluster, out=tmp_path, **options)
    pd.testing.assert_frame_equal(found.outcomes, expected.outcomes, rtol=0, atol=1e-9)
    assert distrep.attack(log, seed=1, **options).summary.targets != expected.summary.targets


def test_large_unsigned_ids_are_drawn_as_their_text_is():
    log = honest(**SMALL).astype({"user": np.uint64})
    log["user"] += np.uint64(2**63)
    options = {"attack": "brigade", "size": 0.3, "method": "weighted", "direction": "bomb"}
    found = (distrep.attack(own, **options).outcomes for own in (log, log.astype({"user": str})))
    pd.testing.assert_frame_equal(*found, rtol=0, atol=1e-9)


def test_the_default_trials_try_every_value_of_every_choice():
    scenarios = list_scenarios(AttackSettings.parse({"harmonize": "kind"}), is_timed=True)
    for choice in ("attack", "direction", "strength", "timing", "targets", "profile"):
        values, _ = get_args(AttackSettings.model_fields[choice].annotation)
        assert {getattr(scenario, choice) for scenario in scenarios} == set(get_args(values))


def test_without_dates_timings_are_one_trial():
    options = {"attack": "brigade", "timing": "burst,trickle"}
    for log in (honest(**SMALL), honest(**SMALL).assign(time=0)):
        summary, _ = one_trial(log, **options)
        assert summary.trials[0].timing is None
        assert "The log has no dates." in [finding.lead for finding in find(summary)]


def test_the_command_leads_with_the_worst_case_and_sums_up_damage(tmp_path):
    mixed().to_csv(tmp_path / "log.csv", index=False)
    options = ["--size", "0.5,0.2", "--method", "robust", "--attack", "one-off,brigade"]
    command = ["attack", str(tmp_path / "log.csv"), *options, "--out", str(tmp_path / "out")]
    ran = CliRunner().invoke(main, command)
    assert ran.exit_code == 0, ran.output
    assert len(ran.stderr.splitlines()) < 40

    result = AttackResult.latest(Folder.at(str(tmp_path / "out")))
    outcomes = result.outcomes.query("method == 'robust'").reset_index()
    _, robust = result.summary.methods
    for found, column in ((robust, "damage"), (robust.screened, "screened_damage")):
        assert (found.worst, found.worst_trial) == (
            outcomes[column].max(),
            outcomes[column].argmax(),
        )
        assert f"{found.geometric_mean:.3f} ({found.worst:.2f})" in ran.stdout
        for point, (size, damages) in zip(
            found.by_size, outcomes.groupby("size")[column], strict=True
        ):
            assert (point.size, point.worst, len(damages)) == (size, damages.max(), 4)
            assert point.geometric_mean == pytest.approx(stats.gmean(damages))
    worst = result.summary.trials[robust.screened.worst_trial]
    opening = f"The worst attack found is {worst.attack} {worst.direction}ing by {worst.size:.0%}"
    assert ran.stdout.startswith(opening)
    assert next(find(result.summary)).lead.startswith(opening)


def test_the_method_that_lets_least_through_is_named():
    summary, _ = one_trial(mixed(), attack="one-off", method="weighted,robust,li", screen="off")
    assert list(find(summary))[1].lead.startswith("The robust method lets through")


def test_a_summary_from_before_the_screen_still_draws():
    stored = one_trial(mixed(), attack="one-off")[0].model_dump(mode="json")
    newer = {"screen", "screened", "best_rank", "worst_trial", "strength", "timing", "profile"}

    def without_newer(value):
        if isinstance(value, dict):
            return {
                key: without_newer(v) for key, v in value.items() if key not in newer | {"kind"}
            }
        return list(map(without_newer, value)) if isinstance(value, list) else value

    assert "without the screen" in drawing(body)(
        AttackSummary.model_validate(without_newer(stored))
    )


def test_scratch_does_not_grow_with_the_number_of_attacks(tmp_path):
    files, inject = [], trials.inject

    def counting(*arguments):
        files.append(sum(path.is_file() for path in tmp_path.rglob("*")))
        return inject(*arguments)

    options = {"harmonize": "kind", "half_life": "90d", "attack": "random,brigade", "size": 1}
    with (
        patch.object(trials, "inject", counting),
        patch("distrep.blocks.stored.Thread", AtOnce),
    ):
        distrep.attack(mixed(), targets="popular,new", scratch=tmp_path, threads=1, **options)
    assert len(files) == 6
    assert 0 < files[0] == files[-1]


class AtOnce:
    """Stands in for the thread that frees scratch, so that files can be counted."""

    def __init__(self, target, args, daemon):
        self.start = lambda: target(*args)


def test_a_log_of_two_items_is_attacked_as_far_as_it_can_be():
    log = pd.DataFrame({"user": [1, 2, 1], "item": ["a", "a", "b"], "rating": [4, 5, 2]})
    summary = distrep.attack(log, size=0.1, scale=(1, 5), method="robust").summary
    assert [(t.item, t.direction) for t in summary.targets] == [("a", "bomb"), ("b", "boost")]
    assert summary.fillers == 2
    assert {trial.accounts for trial in summary.trials if trial.size} == {0, 1}
    with pytest.raises(InputError, match="two items"):
        distrep.attack(log.head(2))
    with pytest.raises(InputError, match="10 to 29 ratings"):
        distrep.attack(log, targets="thin")


def test_damage_is_undefined_where_the_mean_cannot_move():
    log = honest(**SMALL).assign(rating=5)
    options = {"size": 0.3, "method": "robust", "attack": "one-off", "scale": (1, 5)}
    outcomes = distrep.attack(log, **options).outcomes
    assert list(outcomes["damage"].isna()) == list(outcomes["direction"] == "boost")
    summary = distrep.attack(log, direction="boost", **options).summary
    assert next(find(summary)).lead == "Damage is undefined:"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "--size cannot be"),
        ({"size": 30}, "--size cannot be"),
        ({"size": []}, "--size cannot be"),
        ({"seed": -1}, "--seed cannot be"),
        ({"method": "median"}, "--method cannot be"),
        ({"timing": "soon"}, "--timing cannot be"),
        ({"attack": "framing", "targets": "new"}, "Give other --targets"),
        ({"profile": "own"}, "Give --harmonize"),
        ({"targets": "new", "direction": "bomb"}, "Give --direction boost"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        distrep.attack(honest(**SMALL), **options)


@pytest.mark.parametrize(("method", "is_idle"), [("robust", True), ("weighted", False)])
def test_a_lambda_that_no_method_uses_is_named(caplog, method, is_idle):
    distrep.attack(honest(**SMALL), method=method, lambda_=0.5, dry_run=True)
    assert ("--lambda has no effect" in caplog.text) == is_idle
