"""The catalogue options as a team would apply them in pandas."""

import numpy as np
import pandas as pd

PAIR = ["user", "item"]


def clean(log, options):
    """The rows that count, and how many were left out for each reason."""
    skipped = {}

    def without(reason, where):
        nonlocal log
        skipped[reason] = int(np.sum(where))
        log = log[~np.asarray(where, bool)]

    pairs = set(options.get("exclude_ratings", []))
    without("excluded_user", log.user.isin(options.get("exclude_users", [])))
    without("excluded_item", log.item.isin(options.get("exclude_items", [])))
    without("excluded_rating", [pair in pairs for pair in zip(log.user, log.item, strict=True)])
    if where := options.get("where"):
        name, values = where.split("=")
        without("filtered_out", log[name.rstrip("!")].isin(values.split(",")) == ("!" in name))
    blanks = log[log.rating.isna()].groupby(PAIR).time.max().rename("deleted")
    without("unrated", log.rating.isna())
    if options["withdrawals"] == "on":
        without("withdrawn", log.time < log.join(blanks, on=PAIR).deleted)
    if options["repeats"] != "latest":
        without("duplicate", log.duplicated())
    if options.get("merge_by"):
        parents = options["items"].set_index("item").parent.dropna()
        log = log.assign(item=[parents.get(item, item) for item in log.item])
    if options["repeats"] != "all":
        rows = len(log)
        if options["repeats"] == "latest":
            log = log[log.time == log.groupby(PAIR).time.transform("max")]
        rules = {"rating": "mean", "weight": "mean", "time": "max"}
        log = log.groupby(PAIR, as_index=False).agg(rules)
        skipped["averaged" if options["repeats"] == "mean" else "superseded"] = rows - len(log)
    return log, {reason: count for reason, count in skipped.items() if count}


def by_item(rows, options):
    """Each item's ratings, their plain mean, and their mean under weights and age."""
    weights = rows.weight if options.get("weight_column") else pd.Series(1.0, rows.index)
    if options.get("half_life"):
        weights = weights * 0.5 ** (
            (rows.time.max() - rows.time) / pd.Timedelta(options["half_life"])
        )
    weighted = (rows.rating * weights).groupby(rows.item).sum() / weights.groupby(rows.item).sum()
    items = rows.groupby("item").rating.agg(ratings="size", mean="mean")
    items["is_placed"] = items.ratings >= options.get("min_ratings", 0)
    if options.get("listed_only"):
        table = options["items"]
        listed = table.parent.fillna(table.item) if options.get("merge_by") else table.item
        items["is_placed"] &= items.index.isin(listed)
    return items.assign(mean_weighted=weighted)
