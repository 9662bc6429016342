"""A small log that the tests write in many ways, and plain ways to read it back."""

import pickle
import random
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice, product
from typing import NamedTuple

import pyarrow as pa
import pytest

import distrep
from distrep.io.inputs.log import LogInput
from distrep.io.inputs.table import Store
from distrep.io.settings import LogSettings
from distrep.io.tally import Tally

NAMES = ("user", "item", "rating", "timestamp")


class Rating(NamedTuple):
    user: object
    item: object
    rating: float
    time: datetime


def make_ratings(count=60, items=("Amélie", "Brazil", "Casablanca", "Dune")):
    """With many pairs rated twice, so that a misread time changes the scores."""
    draw = random.Random(0)
    pairs = list(product(range(101, 109), items))
    draw.shuffle(pairs)
    start = datetime(2025, 1, 1, tzinfo=UTC)
    return [
        Rating(
            *pair,
            draw.choice([1, 2, 2.5, 3, 3.5, 4, 5]),
            start + timedelta(seconds=draw.randrange(300 * 86400)),
        )
        for pair in islice(cycle(pairs), count)
    ]


RATINGS = make_ratings()


def epoch(time):
    return int(time.timestamp())


def as_lines(ratings=RATINGS, separator=",", header=NAMES, number=str, time=epoch, cell=str):
    rows = [(r.user, r.item, number(r.rating), time(r.time)) for r in ratings]
    return [separator.join(map(cell, row)) for row in [header] * bool(header) + rows]


def as_text(ratings=RATINGS, **how):
    return "\n".join(as_lines(ratings, **how)) + "\n"


def as_table(ratings=RATINGS):
    return pa.table(dict(zip(NAMES, map(list, zip(*ratings, strict=True)), strict=True)))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def opened(source, storage_options=None, **options):
    return LogInput(LogSettings.parse({"ratings": source, **options}), Store(storage_options or {}))


def batches(source, rows=1000):
    """As workers get them: each split is pickled on the way."""
    for split in source.splits(rows):
        yield from pickle.loads(pickle.dumps(split)).read(rows)


def read(source, rows=1000, **options):
    """The rows as (user, item, rating) in text, and their tally."""
    log = opened(source, **options)
    while True:
        found, tally = [], Tally()
        for batch in batches(log.ratings, rows):
            ids = (map(str, column.to_pylist()) for column in (batch.user, batch.item))
            found += zip(*ids, batch.columns["rating"].tolist(), strict=True)
            tally += batch.tally
        if not log.learn(tally, Tally()):
            return found, tally


def latest_means(ratings):
    """The oracle: each item's mean over every user's latest rating."""
    latest = {(r.user, r.item): r.rating for r in sorted(ratings, key=lambda r: r.time)}
    values = {}
    for (_, item), rating in latest.items():
        values.setdefault(item, []).append(rating)
    return {item: sum(some) / len(some) for item, some in values.items()}


def means(result):
    items = result.table("items")
    return dict(zip(items["item"].to_pylist(), items["mean"].to_pylist(), strict=True))


def assert_ranks_as(source, ratings=RATINGS, **options):
    result = distrep.rank(source, **{"repeats": "latest", **options})
    assert means(result) == pytest.approx(latest_means(ratings))
    assert set(result.table("users")["user"].to_pylist()) == {r.user for r in ratings}
    assert result.summary.input.rows == len(ratings)
    return result


def refusal(source, command=None, **options):
    with pytest.raises(distrep.InputError) as raised:
        (command or distrep.rank)(source, **options)
    return str(raised.value)
