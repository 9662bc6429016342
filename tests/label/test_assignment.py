"""Logs in which an item's category, or its first label, decides who labels it."""

import numpy as np
import pandas as pd
import pytest

import distrep
from tests.label import oracle
from tests.label.crowds import ANIMALS, crowd
from tests.label.test_model import assert_as_oracle


def queued(items, size):
    """Each category has a team of its own, which gets nine tenths of its items or more."""
    labels, truth = crowd(items, 5, 3, size=size)
    random = np.random.default_rng(1)
    team = truth.truth.where(random.random(items) < 0.9, random.choice(ANIMALS[:size], items))
    return labels.assign(user=labels.user + labels.item.map(team)), truth


@pytest.mark.parametrize("size", [2, 4])
def test_raters_who_work_one_categorys_queue_keep_their_say(size):
    labels, truth = queued(1500, size)
    result = distrep.label(labels, truth=truth)
    assert result.summary.truth.accuracy >= result.summary.truth.majority_accuracy
    assert result.users.reason.isna().all()


def test_queues_are_judged_as_the_oracle_does():
    labels, _ = queued(200, 3)
    expected = oracle.Model(list(labels.itertuples(False, None)))
    assert max(max(mix.values()) for mix in expected.mixes.values()) > 0.2
    assert_as_oracle(distrep.label(labels), expected)


def test_an_only_label_stands_where_one_answer_triggers_a_review():
    labels, truth = crowd(each=3)
    first = labels.groupby("item").label.transform("first")
    labels = labels[(first == "cat") | ~labels.item.duplicated()]
    result = distrep.label(labels, truth=truth)
    single = result.items[result.items.labels == 1]
    assert len(single) > 1000
    assert (single.label == single.majority).all()
    assert result.summary.truth.accuracy >= result.summary.truth.majority_accuracy - 0.015
    assert result.summary.truth.calibration_error < 0.08
    assert_as_oracle(result, oracle.Model(list(labels.itertuples(False, None))))


def test_labels_that_nobody_checks_do_not_vouch_for_their_rater():
    labels, truth = crowd(6000, 20, 20, planted=["random"])
    gold = truth[(truth.item < 200) & ((truth.truth != "cat") | (truth.item < 60))]
    labels = labels[labels.item.isin(gold.item) | ~labels.item.duplicated()]
    reputations = distrep.label(labels, gold=gold).users.set_index("user").reputation
    assert reputations["r0"] < reputations.median() / 2


def test_one_rater_of_every_item_does_not_make_the_others_look_poor():
    random, items = np.random.default_rng(0), np.arange(3000)
    user = np.r_[0 * items, random.integers(1, 100, len(items))]
    is_right = random.random(len(user)) < np.where(user == 0, 0.75, 0.8)
    label = (np.tile(items, 2) + ~is_right * random.integers(1, 3, len(user))) % 3
    labels = pd.DataFrame({"user": user, "item": np.tile(items, 2), "label": label})
    assert distrep.label(labels).users.reason.notna().mean() < 0.05
