"""Write a generated log of pairwise votes as Parquet: `make_votes.py FOLDER VOTES ITEMS`."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

FILE_VOTES = 2_000_000
OUTCOMES = pa.array(["tie", "left", "right"])


class Crowd:
    """Raters of very unequal activity, of whom a `careless` share vote at random.

    Five raters cast a `busy` share of the votes. Each rater's own score for an item lies `taste`
    from the truth, typically. With `reach`, an item meets only those within so many places of it.
    With `gap`, the true scores are evenly spaced. A `faction` of the raters always follows an order
    of its own. `left` is what the log puts on the left: "either" item, the "stronger", or in 19 of
    20 votes the "winner".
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
        gap: float | None = None,
        faction: float = 0.0,
        left: str = "either",
    ) -> None:
        self.random = random = np.random.default_rng(seed)
        self.side, self.ties, self.busy, self.reach, self.left = side, ties, busy, reach, left
        self.truth = np.arange(items) * gap if gap else np.sort(random.normal(0, 0.8, items))
        self.truth -= self.truth.mean()
        self.care = random.random(raters) >= careless
        self.tastes = random.normal(0, taste, (raters, items)) if taste else None
        if faction:
            own = 1000 * random.permutation(items)
            members = np.diff(np.floor(np.arange(raters + 1) * faction + 0.5)) > 0
            self.tastes = np.outer(members, own) + (self.tastes if taste else 0)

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
        is_left = first > second if self.left == "stronger" else random.random(count) < 0.5
        return self.cast(user, *np.where(is_left, [first, second], [second, first]))

    def cast(self, user: np.ndarray, left: np.ndarray, right: np.ndarray) -> pa.Table:
        lead = self.truth[left] - self.truth[right]
        if self.tastes is not None:
            lead += self.tastes[user, left] - self.tastes[user, right]
        chance = expit(self.care[user] * lead + self.side)
        tie, draw = 4 * self.ties * chance * (1 - chance), self.random.random(len(user))
        won = np.select([draw < tie, draw < chance + tie / 2], [0, 1], 2)
        if self.left == "winner":
            turned = (won > 0) & ((won == 1) != (self.random.random(len(user)) < 0.95))
            left, right = np.where(turned, [right, left], [left, right])
            won = np.where(turned, 3 - won, won)
        return pa.table({"user": user, "left": left, "right": right, "winner": OUTCOMES.take(won)})

    def swiss(self, count: int) -> pa.Table:
        """In each round, items with the same number of wins so far meet."""
        items, rounds = len(self.truth), []
        wins = np.zeros(items)
        for _ in range(2 * count // items):
            left, right = np.argsort(-wins + self.random.random(items) / 2).reshape(-1, 2).T
            rounds.append(
                self.cast(self.random.integers(0, len(self.care), len(left)), left, right)
            )
            wins[np.where(rounds[-1]["winner"].to_numpy() == "left", left, right)] += 1
        return pa.concat_tables(rounds)

    def knockout(self, count: int) -> pa.Table:
        """`count` is one less than the items, which are a power of two."""
        alive, rounds = self.random.permutation(count + 1), []
        while len(alive) > 1:
            left, right = alive.reshape(-1, 2).T
            users = self.random.integers(0, len(self.care), len(left))
            rounds.append(self.cast(users, left, right))
            alive = np.where(rounds[-1]["winner"].to_numpy() == "left", left, right)
        return pa.concat_tables(rounds)

    def champions(self, count: int) -> pa.Table:
        """The winner stays on the left, and meets a random challenger."""
        items, champion, votes = len(self.truth), np.zeros(1, np.int64), []
        for user in self.random.integers(0, len(self.care), (count, 1)):
            challenger = (champion + self.random.integers(1, items)) % items
            votes.append(self.cast(user, champion, challenger))
            champion = challenger if votes[-1]["winner"][0].as_py() == "right" else champion
        return pa.concat_tables(votes).combine_chunks()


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
