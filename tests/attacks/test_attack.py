"""`distrep attack` measures what ranking a log that really held the accounts would show."""

from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import distrep
from distrep.attacks import campaigns as attacks
from distrep.attacks.campaigns import ATTACKS, DIRECTIONS, Aim, Campaign
from distrep.attacks.results import AttackResult
from distrep.blocks.sizing import TaskSizes
from distrep.cli.main import main
from distrep.errors import InputError
from distrep.runtime.storage import Folder
from tests.attacks.logs import honest, with_accounts

STARS = np.arange(1.0, 6)
SMALL = {"users": 120, "items": 30, "each": 8}


def aim_at(log, direction, seed=0):
    """The logs here number their items from 0, so an id serves as a code."""
    items = log.groupby("item")["rating"].agg(["size", "mean"]).reset_index()
    popular = items.sort_values(["size", "item"], ascending=[False, True]).head(200)
    popular = popular.sort_values(["mean", "item"], ascending=[False, True])["item"].to_numpy()
    return Aim.take(direction, seed, STARS, popular, *items[["size", "mean"]].to_numpy().T)


def accounts_of(campaign):
    blocks = map(campaign.block, range(len(campaign.block_sizes())))
    _, items, ratings = map(np.concatenate, zip(*blocks, strict=True))
    rows = (column.reshape(campaign.accounts, -1).tolist() for column in (items, ratings))
    return [dict(zip(*account, strict=True)) for account in zip(*rows, strict=True)]


@pytest.mark.parametrize(("attack", "direction"), list(product(ATTACKS, DIRECTIONS)))
def test_accounts_are_as_the_attack_defines_them(attack, direction, monkeypatch):
    monkeypatch.setattr(attacks, "BLOCK_ACCOUNTS", 64)
    log = honest(users=1000, items=300)
    items = log.groupby("item")["rating"].agg(["size", "mean"])
    popular = items.nlargest(200, "size")
    accounts = accounts_of(Campaign(aim_at(log, direction), attack, 0.3))

    extreme, side = (1, 1) if direction == "bomb" else (5, -1)
    aimed = Counter(next(iter(account.items())) for account in accounts)
    targets = [item for item, _ in aimed]
    assert len(targets) == 20
    assert aimed == {(item, extreme): round(0.3 * items["size"][item]) for item in targets}
    assert (side * (popular["mean"][targets] - popular["mean"].median()) >= 0).all()

    assert {len(account) for account in accounts} == {1 if attack == "one-off" else 10}
    fillers = [pair for account in accounts for pair in list(account.items())[1:]]
    if attack != "one-off":
        assert {item for item, _ in fillers} == set(popular.index) - set(targets)
        assert stats.chisquare(list(Counter(item for item, _ in fillers).values())).pvalue > 0.001
    if attack == "camouflage":
        assert all(abs(rating - items["mean"][item]) <= 0.5 for item, rating in fillers)
    else:
        levels = {"one-off": set(), "love-hate": {6 - extreme}, "random": set(STARS)}
        assert {rating for _, rating in fillers} == levels[attack]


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
    assert list(attacks.rating_levels(seen, scale)) == list(np.linspace(*scale, steps + 1))


@pytest.mark.parametrize(
    ("attack", "direction", "by", "scale"),
    [("camouflage", "bomb", "quantile", None), ("random", "boost", "moments", (1, 5))],
)
def test_outcomes_are_those_of_ranking_the_attacked_log(attack, direction, by, scale):
    log, options = honest(**SMALL), {"harmonize": "kind", "harmonize_by": by}
    summary = distrep.attack(log, size=0.5, seed=7, scale=scale, **options).summary
    campaign = Campaign(aim_at(log, direction, seed=7), attack, 0.5)
    targets, attacked = campaign.aim.targets, with_accounts(log, accounts_of(campaign))
    [trial] = (t for t in summary.trials if (t.attack, t.direction) == (attack, direction))
    assert [int(t.item) for t in summary.targets if t.direction == direction] == list(targets)
    assert trial.ratings == len(attacked) - len(log)
    assert trial.accounts == attacked["user"].nunique() - log["user"].nunique()

    means = [one.groupby("item")["rating"].mean()[targets] for one in (log, attacked)]
    mean_shift = (means[1] - means[0]).abs().mean()
    plain, *outcomes = trial.outcomes
    assert (plain.method, plain.damage, plain.score_shift) == ("mean", 1, pytest.approx(mean_shift))
    ways = [(outcome.method, outcome.harmonized) for outcome in outcomes]
    assert ways == list(product(["weighted", "li", "robust"], [False, True]))
    for outcome in outcomes:
        chosen = {"method": outcome.method} | (options if outcome.harmonized else {})
        before, after = (
            distrep.rank(one, **chosen).items.set_index("item").sort_index()
            for one in (log, attacked)
        )
        shift = (after - before).abs().loc[targets].mean()
        tau = stats.kendalltau(before["score"].round(12), after["score"].round(12)).statistic
        found = (outcome.score_shift, outcome.damage, outcome.rank_shift, outcome.kendall_tau)
        assert found == pytest.approx((shift.score, shift.score / mean_shift, shift["rank"], tau))


def test_a_seed_fixes_the_result_under_any_order_layout_and_scheduler(cluster, tmp_path):
    log, options = honest(**SMALL), {"size": 0.3, "method": "robust", "harmonize": "kind"}
    expected = distrep.attack(log, threads=1, **options)
    log.sample(frac=1, random_state=0).to_parquet(tmp_path / "log.parquet", row_group_size=100)
    with patch.object(TaskSizes, "of", lambda *_: TaskSizes(200, 400, 7, 3)):
        found = distrep.attack(tmp_path / "log.parquet", client=cluster, out=tmp_path, **options)
    pd.testing.assert_frame_equal(found.outcomes, expected.outcomes, rtol=0, atol=1e-9)
    assert distrep.attack(log, seed=1, **options).summary.targets != expected.summary.targets


def test_the_command_sums_up_damage_by_method_and_size(tmp_path):
    honest(**SMALL).to_csv(tmp_path / "log.csv", index=False)
    options = ["--size", "0.5,0.2", "--method", "robust", "--out", str(tmp_path / "out")]
    ran = CliRunner().invoke(main, ["attack", str(tmp_path / "log.csv"), *options])
    assert ran.exit_code == 0, ran.output
    assert len(ran.stderr.splitlines()) < 40

    result = AttackResult.latest(Folder.at(str(tmp_path / "out")))
    damage = result.outcomes.query("method == 'robust'").groupby("size")["damage"]
    assert damage.size().to_dict() == {0.2: 8, 0.5: 8}
    _, robust = result.summary.methods
    for point, (size, damages) in zip(robust.by_size, damage, strict=True):
        assert (point.size, point.worst) == (size, damages.max())
        assert point.geometric_mean == pytest.approx(stats.gmean(damages))
        assert f"{point.geometric_mean:.3f} ({point.worst:.2f})" in ran.stdout


def test_scratch_does_not_grow_with_the_number_of_attacks(tmp_path):
    files, block = [], Campaign.block

    def counting(campaign, index):
        files.append(sum(path.is_file() for path in tmp_path.rglob("*")))
        return block(campaign, index)

    with patch.object(Campaign, "block", counting):
        distrep.attack(honest(**SMALL), size=0.3, harmonize="kind", scratch=tmp_path, threads=1)
    assert len(files) == 8
    assert 0 < files[0] == files[-1]


def test_a_log_of_two_items_is_attacked_as_far_as_it_can_be():
    log = pd.DataFrame({"user": [1, 2, 1], "item": ["a", "a", "b"], "rating": [4, 5, 2]})
    summary = distrep.attack(log, size=0.1, scale=(1, 5)).summary
    assert [(t.item, t.direction) for t in summary.targets] == [("a", "bomb"), ("b", "boost")]
    assert summary.fillers == 1
    assert {trial.accounts for trial in summary.trials} == {1}
    with pytest.raises(InputError, match="two items"):
        distrep.attack(log.head(2))


def test_damage_is_undefined_where_the_mean_cannot_move():
    log = honest(**SMALL).assign(rating=5)
    outcomes = distrep.attack(log, size=0.3, method="robust", scale=(1, 5)).outcomes
    assert list(outcomes["damage"].isna()) == list(outcomes["direction"] == "boost")


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"size": 30}, {"size": []}, {"seed": -1}, {"method": "median"}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))} cannot be"):
        distrep.attack(honest(**SMALL), **options)
