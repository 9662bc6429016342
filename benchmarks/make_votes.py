"""Write a generated log of pairwise votes as Parquet: `make_votes.py FOLDER VOTES ITEMS`."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILE_VOTES = 2_000_000
OUTCOMES = pa.array(["tie", "left", "right"])


class Crowd:
    """Raters of very unequal activity, of whom a `careless` share vote at random.

    Five raters cast a `busy` share of the votes. Each rater's own score for an item lies `taste`
    from the truth, typically. With `reach`, an item meets only those within so many places of it.
    """

    def __init__(
        self,
        seed: int,
        items: int,
        raters: int,
        *,
        side: float = 0.0,
        ties: float = 0.0,
        careless: float = 0.0,
        busy: float = 0.0,
        taste: float = 0.0,
        reach: int | None = None,
    ) -> None:
        self.random = random = np.random.default_rng(seed)
        self.side, self.ties, self.busy, self.reach = side, ties, busy, reach
        self.truth = np.sort(random.normal(0, 0.8, items))
        self.truth -= self.truth.mean()
        self.care = random.random(raters) >= careless
        self.tastes = random.normal(0, taste, (raters, items)) if taste else None

    def votes(self, count: int) -> pa.Table:
        random, items = self.random, len(self.truth)
        user = (len(self.care) * random.random(count) ** 2).astype(np.int64)
        user = np.where(random.random(count) < self.busy, random.integers(0, 5, count), user)
        first, apart = (
            random.integers(0, items, count),
            random.integers(1, self.reach or items, count),
        )
        second = (first + apart) % items
        if self.reach:
            second = np.where(second < first, first - apart, second)
        left, right = np.where(random.random(count) < 0.5, [first, second], [second, first])
        lead = self.truth[left] - self.truth[right]
        if self.tastes is not None:
            lead += self.tastes[user, left] - self.tastes[user, right]
        chance = 1 / (1 + np.exp(-self.care[user].astype(float) * lead - self.side))
        tie, draw = 4 * self.ties * chance * (1 - chance), random.random(count)
        winner = OUTCOMES.take(np.select([draw < tie, draw < chance + tie / 2], [0, 1], 2))
        return pa.table({"user": user, "left": left, "right": right, "winner": winner})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("votes", type=int)
    parser.add_argument("items", type=int)
    given = parser.parse_args()
    crowd = Crowd(0, given.items, given.votes // 50, side=0.1, ties=0.2, careless=0.15)
    names = pa.array([f"item-{code}" for code in crowd.random.permutation(given.items)])
    given.folder.mkdir(parents=True)
    for start in range(0, given.votes, FILE_VOTES):
        table = crowd.votes(min(FILE_VOTES, given.votes - start))
        for place, side in enumerate(["left", "right"], 1):
            table = table.set_column(place, side, names.take(table[side]))
        pq.write_table(table, given.folder / f"{start // FILE_VOTES:03}.parquet", 500_000)


if __name__ == "__main__":
    main()
