"""The consensus and the reputations: against the oracle, on real sets, and on planted raters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import distrep
from distrep.models.labels import census
from distrep.models.labels.fit import FEW_CATEGORIES
from tests.label import oracle
from tests.label.crowds import ANIMALS, crowd, divided

# The raters' table is held in single precision.
CLOSE = {"abs": 2e-5}
REAL = ["cf", "ms", "sp", "zc-us", "product", "face", "dog", "rte", "web"]


def frame(rows):
    return pd.DataFrame(rows, columns=["user", "item", "label"])


def assert_as_oracle(result, expected, factors=None):
    for row in result.items.itertuples():
        chances = expected.probabilities(row.item, factors)
        assert row.probabilities == pytest.approx(chances, **CLOSE)
        assert row.confidence == row.probabilities[row.label]
        assert row.confidence == pytest.approx(max(chances.values()), **CLOSE)
    if not factors:
        found = result.users.set_index("user").reputation.to_dict()
        assert found == pytest.approx({user: expected.reputation(user) for user in found}, **CLOSE)


@pytest.mark.quick
@settings(max_examples=25)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from("aaaabbbcde"), st.integers(0, 24), st.sampled_from("xxyz")),
        min_size=30,
        max_size=120,
    ),
    gold=st.dictionaries(st.integers(0, 24), st.sampled_from("xy"), max_size=4),
)
def test_any_log_is_judged_as_the_oracle_does(rows, gold):
    gold = {item: truth for item, truth in gold.items() if item in {row[1] for row in rows}}
    assume({"x", "y"} <= {row[2] for row in rows})
    expected = oracle.Model(rows, gold)
    assume(expected.compared)
    known = pd.DataFrame({"item": gold.keys(), "truth": gold.values()}) if gold else None
    assert_as_oracle(distrep.label(frame(rows), gold=known), expected)


def test_many_categories_are_judged_as_the_oracle_does_and_unlikely_ones_are_not_listed():
    random, size = np.random.default_rng(0), FEW_CATEGORIES + 1
    truth = np.arange(100) % size
    rows = [
        (user, item, int(truth[item] if random.random() < 0.8 else random.integers(size)))
        for item in range(100)
        for user in [0, *random.choice(range(1, 9), item % 6, replace=False).tolist()]
    ]
    gold = {0: 5, 1: 1, 2: 2}  # Nobody gave the first.
    result = distrep.label(frame(rows), gold=pd.DataFrame(gold.items(), columns=["item", "truth"]))
    expected = oracle.Model(rows, gold)
    for row in result.items[len(gold) :].itertuples():
        chances = expected.probabilities(row.item)
        listed = {k: p for k, p in chances.items() if p >= 0.001 or k == row.runner_up}
        assert row.probabilities == pytest.approx(listed, **CLOSE)
        assert chances[row.runner_up] == pytest.approx(sorted(chances.values())[-2], rel=1e-4)
    assert result.items.probabilities.map(len).median() < size
    assert result.items.label[: len(gold)].tolist() == [*gold.values()]


def test_harmonization_scales_each_raters_evidence_as_the_oracle_does():
    labels, users = divided(each=6)
    result = distrep.label(labels, users=users, harmonize="team")
    after, before = (run.users.set_index("user") for run in (result, distrep.label(labels)))
    assert list(after) == list(before)
    factors = (after.reputation / before.reputation).to_dict()
    assert max(factors.values()) > 1.05
    assert_as_oracle(result, oracle.Model(list(labels.itertuples(False, None))), factors)


def test_raters_past_the_room_for_matrices_have_one_row_and_the_result_holds(monkeypatch):
    labels, truth = crowd()
    full = distrep.label(labels, truth=truth)
    monkeypatch.setattr(census, "_MOST_CELLS", 20 * 2 * 4**2)
    short = distrep.label(labels, truth=truth)
    assert not np.allclose(short.users.reputation, full.users.reputation)
    assert short.summary.truth.accuracy == pytest.approx(full.summary.truth.accuracy, abs=0.01)


@pytest.mark.quick
def test_counts_are_those_of_the_labels():
    labels, truth = crowd(200, 12, 4, size=3)
    labels = labels.drop(index=[0, 1, 2, 5])  # Item 0 is left with one label.
    result = distrep.label(labels, truth=truth)
    items, found = result.items.set_index("item"), result.summary
    assert found.consensus.alpha == pytest.approx(oracle.alpha(list(labels.itertuples(False))))

    votes = pd.crosstab(labels.item, labels.label)
    is_most = votes.eq(votes.max(axis=1), axis=0)
    assert all(is_most.loc[item, label] for item, label in items.majority.items())
    assert items.labels.to_dict() == votes.sum(axis=1).to_dict()
    assert found.consensus.against_majority == sum(not is_most.loc[x] for x in items.label.items())

    compared = labels[labels.item != 0].assign(consensus=lambda d: d.item.map(items.label))
    accuracy = (compared.label == compared.consensus).groupby(compared.user).mean()
    assert result.users.set_index("user").accuracy.to_dict() == pytest.approx(accuracy.to_dict())
    confusion = [one.confusion for one in found.consensus.categories]
    assert confusion == pd.crosstab(compared.consensus, compared.label).to_numpy().tolist()
    worth = ((1 - items.confidence) / (items.labels + 1)).nlargest(5)
    assert [one.item for one in found.consensus.worth_another_label[:5]] == [*map(str, worth.index)]

    is_true = pd.get_dummies(truth.truth)
    is_right = items.label == truth.truth
    excess = (items.confidence - is_right).groupby(np.floor(10 * items.confidence)).sum()
    assert dict(found.truth) == pytest.approx(
        {
            "items": 200,
            "accuracy": is_right.mean(),
            "majority_accuracy": ((is_most & is_true).sum(axis=1) / is_most.sum(axis=1)).mean(),
            "calibration_error": excess.abs().sum() / 200,
            "brier": ((pd.DataFrame([*items.probabilities]) - is_true) ** 2).sum(axis=1).mean(),
        }
    )


def test_neither_the_names_of_categories_nor_the_order_of_rows_matters():
    labels, _ = crowd(600, 200, 4, planted=["constant", "random"])
    renamed = {"cat": 9, "dog": 2, "fox": 40, "owl": -1}
    shuffled = labels.sample(frac=1, random_state=0).assign(label=labels.label.map(renamed))
    first, second = distrep.label(labels), distrep.label(shuffled, threads=1)
    for column in ("label", "runner_up", "majority"):
        assert first.items[column].map(renamed).equals(second.items[column])
    assert np.allclose(first.items.confidence, second.items.confidence, rtol=0, atol=1e-9)
    pd.testing.assert_frame_equal(first.users, second.users, rtol=0, atol=1e-9)


@pytest.mark.parametrize("size", [2, 4])
def test_bad_raters_get_their_reason_and_competent_ones_none(size):
    labels, _ = crowd(planted=["constant", "random", "swap"] * 3, size=size)
    users = distrep.label(labels).users
    expected = ["gives one answer 100% of the time", "no better than chance", "swaps cat and dog"]
    reasons = users.set_index("user").reason.dropna().to_dict()
    assert reasons == {f"r{rater}": expected[rater % 3] for rater in range(9)}
    assert set(users.user[:6]) == {"r0", "r1", "r3", "r4", "r6", "r7"}
    assert users.reputation.is_monotonic_increasing


def test_good_raters_of_a_rare_category_are_not_said_to_give_one_answer():
    labels, _ = crowd(4000, 20, size=2)
    random = np.random.default_rng(0)
    is_rare = (labels.item % 25 == 0) ^ (random.random(len(labels)) < 0.01)
    labels["label"] = np.where(is_rare & (labels.user != "r0"), "spam", "fine")
    reasons = distrep.label(labels).users.set_index("user").reason.dropna().to_dict()
    assert reasons == {"r0": "gives one answer 100% of the time"}


def test_gold_fixes_items_and_exposes_a_majority_that_swaps():
    labels, truth = crowd(600, 10, planted=["swap"] * 6)
    gold = truth[truth.item % 3 == 0]
    result = distrep.label(labels, gold=gold, truth=truth)
    fixed = result.items.merge(gold)
    assert (fixed.label == fixed.truth).all()
    assert (fixed.confidence == 1).all()
    assert result.summary.truth.items == 400
    assert result.summary.truth.accuracy > distrep.label(labels, truth=truth).summary.truth.accuracy
    on_gold = labels.merge(gold)
    expected = (on_gold.label == on_gold.truth).groupby(on_gold.user).mean().to_dict()
    assert result.users.set_index("user").gold_accuracy.to_dict() == pytest.approx(expected)


def test_gold_on_a_tenth_of_the_items_exposes_raters_who_copy_one_source():
    random, (labels, truth) = np.random.default_rng(1), crowd(3000, 100, size=3)
    guesses = random.choice(ANIMALS[:3], len(labels))
    labels["label"] = labels.label.where(random.random(len(labels)) < 0.77, guesses)
    source = truth.truth.where(random.random(len(truth)) < 0.2, guesses[: len(truth)])
    labels.loc[labels.user.str[1:].astype(int) < 30, "label"] = labels.item.map(source)
    unaided, aided = (
        distrep.label(labels, truth=truth, gold=gold).summary.truth for gold in (None, truth[::10])
    )
    assert aided.accuracy > unaided.accuracy + 0.1
    assert aided.accuracy > aided.majority_accuracy - 0.015


@pytest.mark.parametrize(
    ("raters", "each", "skill"), [(80, 5, 0.4), (1000, 5, 0.4), (300, 15, 0.2)]
)
def test_raters_who_are_alike_are_judged_as_by_majority_vote(raters, each, skill):
    labels, truth = crowd(2000, raters, each, size=2, skill=(skill, skill))
    result = distrep.label(labels, truth=truth)
    assert result.summary.truth.accuracy > result.summary.truth.majority_accuracy - 0.01
    assert result.users.reason.notna().mean() < 0.05


@pytest.mark.parametrize("accuracies", [(0.9, 0.9, 0.7), (0.95, 0.95, 0.8), (0.85, 0.85, 0.7)])
def test_the_weakest_of_three_raters_is_not_read_backwards(accuracies):
    random, item = np.random.default_rng(0), np.arange(2000).repeat(3)
    truth, user = random.integers(2, size=2000), np.arange(len(item)) % 3
    is_wrong = random.random(len(item)) > np.take(accuracies, user)
    labels = pd.DataFrame({"user": user, "item": item, "label": truth[item] ^ is_wrong})
    result = distrep.label(labels)
    assert result.items.label.equals(result.items.majority)
    assert result.users.reason.isna().all()
    assert_as_oracle(result, oracle.Model(list(labels.itertuples(False, None))))


def test_one_bad_rater_among_many_alike_loses_their_say_as_in_the_oracle():
    labels, _ = crowd(400, 20, size=2, planted=["constant"], skill=(0.7, 0.7))
    result, expected = distrep.label(labels), oracle.Model(list(labels.itertuples(False, None)))
    assert_as_oracle(result, expected)
    assert expected.priors["r0"].accuracy <= expected.priors["r1"].accuracy
    assert result.users.user[0] == "r0"
    assert result.users.reputation[0] < 0.1 * result.users.reputation[1]


def test_many_casual_raters_who_give_one_answer_do_not_make_it_the_usual_category():
    shape = {"size": 2, "planted": ["constant", "random"] * 60, "skill": (0.2, 0.8)}
    crowds = (crowd(2000, 300, seed=seed, **shape) for seed in range(4))
    scores = [distrep.label(labels, truth=truth).summary.truth for labels, truth in crowds]
    assert np.mean([one.accuracy - one.majority_accuracy for one in scores]) > 0.02


def test_gold_of_one_category_does_no_harm():
    labels, truth = crowd(2000, 80, 3, size=2, skill=(0.2, 0.8))
    gold = truth[truth.truth == "cat"][:200]
    unaided, aided = (
        distrep.label(labels, truth=truth.drop(gold.index), gold=known).summary.truth.accuracy
        for known in (None, gold)
    )
    assert aided > unaided - 0.01
    expected = oracle.Model(list(labels.itertuples(False, None)), dict(gold.to_numpy()))
    assert_as_oracle(distrep.label(labels, gold=gold), expected)


def test_real_sets_are_judged_accurately_and_with_honest_confidence(shared_data):
    folders = [shared_data / "labels" / name for name in REAL]
    runs = [distrep.label(one / "labels.csv.gz", truth=one / "truth.csv") for one in folders]
    scores = pd.DataFrame([dict(run.summary.truth) for run in runs])
    assert scores.accuracy.mean() >= 0.845
    assert (scores.accuracy >= scores.majority_accuracy - 0.015).all()
    assert scores.calibration_error.mean() <= 0.08
    assert scores.brier.mean() <= 0.25
