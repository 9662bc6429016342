"""`distrep demo`: a generated log, ranked, harmonized and reported."""

from itertools import product
from typing import cast

import numpy as np
import pyarrow as pa

from distrep.commands.rank.command import rank
from distrep.commands.rank.results import RankResult
from distrep.commands.rank.settings import DemoSettings, RankSettings

# Large enough for the gaps between classes to be clear, and small enough to rank in a second.
_USERS, _RATINGS, _BOMBERS = 5_000, 200_000, 250
# The first half of 2025, in seconds since 1970.
_START, _DAY, _DAYS = 1_735_689_600, 86_400, 180
_ADJECTIVES = ["Silent", "Last", "Hidden", "Golden", "Broken", "Distant", "Crimson", "Winter"]
_ADJECTIVES += ["Paper", "Burning", "Second", "Hollow", "Midnight", "Glass", "Wandering", "Salt"]
_NOUNS = ["Harbour", "Orchard", "Signal", "Voyage", "Garden", "Mirror", "Summit", "Letter"]
_NOUNS += ["River", "Engine", "Lantern", "Island", "Archive", "Meadow", "Bridge", "Season"]


def demo(settings: DemoSettings) -> RankResult:
    """Rank made-up films. One is bombed, and the youngest raters get less say for their taste."""
    ratings, users, items = _generate(np.random.default_rng(0))
    options = {
        "ratings": ratings,
        "users": users,
        "items": items,
        "harmonize": "age",
        "bins": {"age": [18, 25, 35, 50]},
        "attribute": "gender",
        "out": settings.out,
    }
    return cast(RankResult, rank(RankSettings.parse(options)))


def _generate(random: np.random.Generator) -> tuple[pa.Table, pa.Table, pa.Table]:
    titles = [f"The {adjective} {noun}" for adjective, noun in product(_ADJECTIVES, _NOUNS)]
    quality = random.normal(3.4, 0.5, len(titles))
    appeal_to_youth = random.normal(0, 0.8, len(titles))
    age = 13 + random.gamma(2.5, 9, _USERS).astype(int)
    youth = np.clip((27 - age) / 10, 0, 1)
    gender = random.choice(["F", "M"], _USERS, p=[0.4, 0.6])
    noise = random.lognormal(-0.4, 0.3, _USERS)

    user = (_USERS * random.random(_RATINGS) ** 1.5).astype(int)
    item = random.permutation(len(titles))[(len(titles) * random.random(_RATINGS) ** 2).astype(int)]
    opinion = random.normal(quality[item] + youth[user] * appeal_to_youth[item], noise[user])
    stars = np.clip(np.rint(opinion), 1, 5)
    time = _START + random.integers(_DAYS * _DAY, size=_RATINGS)

    # New accounts give the best of the much-rated films one star, within three days.
    target = np.argmax(np.where(np.bincount(item) > 800, quality, 0))
    bomb = {
        "user": _USERS + np.arange(_BOMBERS),
        "item": np.full(_BOMBERS, target),
        "rating": np.ones(_BOMBERS),
        "time": _START + (_DAYS - 12) * _DAY + random.integers(3 * _DAY, size=_BOMBERS),
    }
    honest = {"user": user, "item": item, "rating": stars, "time": time}
    return (
        pa.table({name: np.r_[honest[name], bomb[name]] for name in honest}),
        pa.table({"user": np.arange(_USERS), "age": age, "gender": gender}),
        pa.table({"item": np.arange(len(titles)), "title": titles}),
    )
