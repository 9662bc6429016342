"""Generated inputs whose names attack the page, and the runs made from them."""

import html
import re

import numpy as np
import pyarrow as pa

import distrep

HOSTILE_CLASSES = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "</svg></style><h1>",
    "$x^2$ {{7*7}} &amp;",
]
HOSTILE_TITLE = "</td></script><iframe src=data:,></iframe> $\\frac{a}{b}$ =1+1"
HOSTILE_ATTRIBUTE = "<b>kind</b>"
SMALL_CLASS = "Lilliputian"
USER_PREFIX = "person-"


def people(classes, each=60):
    """A class for each person: `each` to a class, three in a small one, and twelve with none."""
    return [name for name in classes for _ in range(each)] + [SMALL_CLASS] * 3 + [None] * 12


def log(classes=HOSTILE_CLASSES, each=60, items=60):
    """Raters of the first class are the noisiest, and so get the least say."""
    random = np.random.default_rng(0)
    kinds = people(classes, each)
    ids = np.array([f"{USER_PREFIX}{k}" for k in range(len(kinds))])
    user = np.repeat(np.arange(len(kinds)), 20)
    item = np.concatenate([random.choice(items, 20, replace=False) for _ in kinds])
    noise = np.where(user < each, 1.5, 0.6)
    stars = np.clip(np.rint(random.normal(np.linspace(2, 4.5, items)[item], noise)), 1, 5)
    return {
        "ratings": pa.table({"user": ids[user], "item": item, "rating": stars}),
        "users": pa.table({"user": ids, HOSTILE_ATTRIBUTE: kinds}),
        "items": pa.table({"item": range(items), "title": [HOSTILE_TITLE] * items}),
    }


def labels():
    """The ratings of `log` as categories, of which the commonest has a hostile name."""
    inputs = log()
    rows = inputs["ratings"].to_pandas()
    rows["label"] = rows.pop("rating").map({1: "1", 2: "2", 3: HOSTILE_TITLE, 4: "4", 5: "5"})
    return {"labels": rows, "users": inputs["users"]}


def votes():
    """Each rater prefers the higher rated of two items. Even and odd items never meet."""
    tables = log()
    rated = tables.pop("ratings").to_pandas()
    both = rated.merge(rated, on="user").query("item_x != item_y and item_x % 2 == item_y % 2")
    both = both.sample(frac=0.1, random_state=0)
    winner = np.sign(both["rating_x"] - both["rating_y"]).map({1: "left", 0: "tie", -1: "right"})
    named = both.rename(columns={"item_x": "left", "item_y": "right"})
    return tables | {"votes": named[["user", "left", "right"]].assign(winner=winner)}


def cases(classes=HOSTILE_CLASSES, each=300):
    """The first class is predicted positive far less often than the others."""
    random = np.random.default_rng(0)
    kinds = people(classes, each)
    merit = random.normal(size=len(kinds))
    handicap = np.arange(len(kinds)) < each
    return pa.table(
        {
            HOSTILE_ATTRIBUTE: kinds,
            "merit": merit,
            "prediction": merit + random.normal(size=len(kinds)) - 1.5 * handicap > 0,
            "label": merit + random.normal(size=len(kinds)) > 0,
        }
    )


def audit(table, **options):
    defaults = {"attribute": HOSTILE_ATTRIBUTE, "prediction": "prediction", "label": "label"}
    return distrep.audit(table, **defaults | options)


def complete(table, **options):
    defaults = {"attribute": HOSTILE_ATTRIBUTE, "prediction": "prediction", "label": "label"}
    return distrep.complete(table, **defaults | options)


def text_of(page):
    """What a reader sees, without a browser."""
    page = page.replace("<wbr>", "")
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL))
