"""Overlap that a log's design explains is no ring, and a ring cannot pass for such a design."""

import numpy as np
import pandas as pd
import pytest

import distrep
from tests.suspects import logs

RING = range(1000, 1030)


def leads(log):
    return set(distrep.suspects(log, screen="off", min_suspicion=0).suspects["user"])


def batches(count, annotators, lowest, highest):
    """Each batch of 25 items goes to its own annotators."""
    random = np.random.default_rng(count)
    batch, annotator, item = np.indices((count, annotators, 25)).reshape(3, -1)
    item = 1000 + 25 * batch + item
    truth = random.uniform(lowest, highest, item.max() + 1)
    rating = np.clip(np.rint(random.normal(truth[item], 0.5)), 1, 5)
    return pd.DataFrame(
        {"user": 5000 + annotators * batch + annotator, "item": item, "rating": rating}
    )


@pytest.mark.parametrize(("highest", "done"), [(5, 1), (5, 0.9), (1.5, 1)])
def test_annotators_who_were_handed_the_same_items(highest, done):
    assert not leads(batches(15, 6, 1, highest).sample(frac=done, random_state=0))


def test_a_few_batches_within_an_ordinary_log_hide_no_ring():
    log = logs.joined(logs.honest(), logs.ring(RING, range(400, 408))).drop(columns="time")
    assert leads(pd.concat([log, batches(3, 5, 1, 5)])) == set(RING)


@pytest.mark.parametrize(("dated", "shown"), [(True, 1), (True, 0.95), (False, 1)])
def test_reviews_that_are_shown_on_every_size_of_a_product(dated, shown):
    reviews = logs.burst([*range(2000, 2040), *range(300, 500, 4)], 400, rating=5.0)
    sizes = [reviews.sample(frac=shown, random_state=n).assign(item=400 + n) for n in range(3)]
    log = logs.joined(logs.honest(), *sizes)
    assert not leads(log if dated else log.drop(columns="time"))


def test_a_ring_that_praises_its_own_items_and_runs_down_others():
    own, rivals = logs.ring(RING, range(400, 404), 5.0), logs.ring(RING, range(280, 284), 1.0)
    assert leads(logs.joined(logs.honest(), own, rivals)) == set(RING)


def test_clones_that_rate_all_at_once_are_no_copies():
    clones = logs.ring(RING, range(400, 405), 5.0).assign(time=logs.START)
    assert leads(logs.joined(logs.honest(), clones)) == set(RING)
