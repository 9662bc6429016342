"""Each rater's `reason`, from the correlation of their ratings with those of the other raters."""

from functools import partial

import numpy as np

from distrep.arrays import Floats
from distrep.blocks.files import BlockFile
from distrep.blocks.kernels.block import Block, count_of, item_at, rating_at
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.log import Log, add_each
from distrep.blocks.stored import Stored, StoredColumn
from distrep.models.means import Means
from distrep.outputs.reasons import SURE, Agreement, reasons

# The mean of fewer other ratings is itself too noisy to judge a rater by.
_FEWEST_OTHERS = 3


def rating_reasons(log: Log, plain: Means) -> list[StoredColumn]:
    """By bucket. `plain` holds the items' means without any weights."""
    items = log.share(np.column_stack([plain.means, plain.counts]))
    figures, total, ratings = log.sweep("judge raters", partial(_measure, items), add_each)
    items.discard()
    tasks = [partial(_word, stored, total / max(ratings, 1)) for stored in figures]
    return log.runner.run("word reasons", tasks)


def _measure(items: Stored, files: list[BlockFile]) -> tuple[list[Stored], float, float]:
    """Each file's figures, then the sum of correlations over ratings, and their number."""
    stored, total, ratings, by_item = [], 0.0, 0.0, items.load()
    for file in files:
        figures = np.zeros((file.users, 3))
        for block, users in file:
            _correlate(block, by_item, figures[users])
        stored.append(Stored.save(file.scratch, "agreement", figures))
        total, ratings = total + float(figures[:, 0] @ figures[:, 2]), ratings + figures[:, 0].sum()
    return stored, total, ratings


def _word(figures: Stored, usual: float) -> StoredColumn:
    counts, commonest, correlation = figures.load().T
    error = 1 / np.sqrt(np.maximum(counts - 1, 1))
    backwards = np.flatnonzero(correlation < -SURE * error).tolist()
    agreement = Agreement(correlation, error, usual)
    found = reasons(counts, commonest, agreement, dict.fromkeys(backwards, "swaps high and low"))
    return StoredColumn.save(figures.scratch, "reasons", found)


@kernel
def _correlate(block: Block, items: Floats, figures: Floats) -> None:
    """By user: the ratings compared, the share of the commonest, and their correlation."""
    end = 0
    for user in range(block.users):
        start, end = end, end + count_of(block, user)
        # Boyer and Moore's vote finds any rating that makes up over half.
        commonest, lead = 0.0, 0
        for row in range(start, end):
            commonest = commonest if lead else rating_at(block, row)
            lead += 1 if rating_at(block, row) == commonest else -1
        same = n = x = y = xx = yy = xy = 0.0
        for row in range(start, end):
            rating, item = rating_at(block, row), np.int64(item_at(block, row))
            others = items[item, 1] - 1
            same += rating == commonest
            if others >= _FEWEST_OTHERS:
                # Taken from a rating of their own, so that a scale far from 0 loses no digits.
                own = rating - commonest
                theirs = items[item, 0] + (items[item, 0] - rating) / others - commonest
                n, x, y = n + 1, x + own, y + theirs
                xx, yy, xy = xx + own * own, yy + theirs * theirs, xy + own * theirs
        spread = (n * xx - x * x) * (n * yy - y * y)
        figures[user, 0], figures[user, 1] = n, same / (end - start)
        figures[user, 2] = (n * xy - x * y) / np.sqrt(spread) if spread > 0 else 0.0
