"""The method, written the slow and obvious way. It shares no code with distrep."""

from collections import Counter, defaultdict
from statistics import fmean, stdev

import numpy as np
from scipy import stats


def latest_ratings(rows):
    """{(user, item): rating} from (user, item, rating, time) rows; a time may be None."""
    by_pair = defaultdict(list)
    for user, item, rating, time in rows:
        by_pair[user, item].append((-np.inf if time is None else time, rating))
    return {
        pair: fmean(rating for time, rating in entries if time == max(entries)[0])
        for pair, entries in by_pair.items()
    }


def grouped(ratings, side):
    groups = defaultdict(dict)
    for pair, rating in ratings.items():
        groups[pair[side]][pair[1 - side]] = rating
    return groups


def scores(ratings, reputation, scale, method="weighted", weights=None):
    """`weights` is by (user, item), and 1 for a rating that it lacks."""
    origin = min(scale[0], 0)
    result = {}
    for item, raters in grouped(ratings, 1).items():
        own = {user: (weights or {}).get((user, item), 1) for user in raters}
        say = {user: reputation[user] * own[user] for user in raters}
        total = sum(say[user] * (rating - origin) for user, rating in raters.items())
        result[item] = origin + total / sum((own if method == "li" else say).values())
    return result


def means(ratings):
    return {item: fmean(raters.values()) for item, raters in grouped(ratings, 1).items()}


def reputations(ratings, scale, method="weighted", strictness=0.5, weights=None):
    span = scale[1] - min(scale[0], 0)
    by_user = grouped(ratings, 0)
    # distrep takes a shorter way to where `weighted` settles, so this must go all the way there.
    tolerance = 1e-13 if method == "weighted" else 1e-9
    reputation = dict.fromkeys(by_user, 1.0)
    while True:
        score = scores(ratings, reputation, scale, method, weights)
        last = reputation
        reputation = {
            user: 1 - strictness * fmean(abs(r - score[i]) for i, r in rated.items()) / span
            for user, rated in by_user.items()
        }
        if max(abs(reputation[user] - last[user]) for user in last) < tolerance:
            return reputation


def classes(users, value_of, minimum):
    """{class: users}, and the names of the classes that are paired and harmonized."""
    sizes = Counter(value_of.get(user) for user in users)
    members = defaultdict(list)
    for user in users:
        value = value_of.get(user)
        pooled = value if sizes[value] >= minimum else "(other)"
        members["(unknown)" if value is None else pooled].append(user)
    compared = [c for c in members if c != "(unknown)" and len(members[c]) >= minimum]
    return members, compared


def by_moments(reputation, members, compared):
    values = {name: [reputation[user] for user in members[name]] for name in compared}
    everyone = [value for name in compared for value in values[name]]

    def deviation(sample):
        return stdev(sample) if len(sample) > 1 and stdev(sample) > 1e-12 else 0

    mean = min(fmean(sample) for sample in values.values())
    std = min((deviation(sample) for sample in values.values() if deviation(sample)), default=0)
    result = {}
    for name, users in members.items():
        sample = values.get(name, everyone)
        factor = std / deviation(sample) if std and deviation(sample) else float(name not in values)
        for user in users:
            result[user] = min(max(mean + (reputation[user] - fmean(sample)) * factor, 1e-6), 1)
    return result


def by_quantile(reputation, members, compared):
    rounded = {user: np.round(value, 12) for user, value in reputation.items()}
    values = {name: np.sort([rounded[user] for user in members[name]]) for name in compared}
    everyone = np.concatenate(list(values.values()))
    result = {}
    for name, users in members.items():
        sample = values.get(name, everyone)
        for user in users:
            share = (np.sum(sample < rounded[user]) + np.sum(sample == rounded[user]) / 2) / len(
                sample
            )
            mapped = sum(
                len(v) / len(everyone) * np.interp(share, (np.arange(len(v)) + 0.5) / len(v), v)
                for v in values.values()
            )
            result[user] = max(mapped, 1e-6)
    return result


def gap(first, second):
    test = stats.mannwhitneyu(np.round(first, 12), np.round(second, 12), method="asymptotic")
    return {
        "dr": fmean(first) - fmean(second),
        "p": 1.0 if np.isnan(test.pvalue) else test.pvalue,
        "effect": test.statistic / (len(first) * len(second)),
    }


def prior_weight(ratings):
    samples = [list(raters.values()) for raters in grouped(ratings, 1).values()]
    total, items, mean = len(ratings), len(samples), fmean(ratings.values())
    if items < 2 or total == items:
        return 0.0
    between = sum(len(s) * (fmean(s) - mean) ** 2 for s in samples) / (items - 1)
    within = sum((x - fmean(s)) ** 2 for s in samples for x in s) / (total - items)
    if between <= within + 1e-12:
        return total / items
    typical = (total - sum(len(s) ** 2 for s in samples) / total) / (items - 1)
    return within * typical / (between - within)
