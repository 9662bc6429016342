"""The model of votes in plain Python. A library finds the maximum, and solves the linear algebra.

A vote is (user, left, right, outcome, weight), and its outcome is the left item's share of the win.
"""

from collections import defaultdict
from math import exp, log, sqrt
from statistics import fmean

import numpy as np
from scipy.optimize import minimize

KINDS = (0, 0.5, 1)
IMAGINARY_RATERS = (0.5, 0.5, 5)
SIDE_PRECISION = 4


def chance(lead):
    return 1 / (1 + exp(-lead))


def log_likelihood(outcome, lead):
    return outcome * log(chance(lead)) + (1 - outcome) * log(chance(-lead))


def components(votes):
    """Sets of items, the largest first, and then by their first id."""
    found = []
    for _, left, right, *_ in votes:
        joined = {left, right}.union(*(one for one in found if {left, right} & one))
        found = [one for one in found if not one & joined] + [joined]
    return sorted(found, key=lambda one: (-len(one), min(one)))


def design(votes, items):
    """A row for each vote, scaled by the root of its weight."""
    return np.array(
        [[sqrt(v[4]) * ((item == v[1]) - (item == v[2])) for item in items] for v in votes]
    )


def levels_of(votes):
    items = sorted(set().union(*components(votes)))
    found = np.linalg.lstsq(design(votes, items), [sqrt(vote[4]) for vote in votes])[0]
    return dict(zip(items, found, strict=True))


def pulls_of(votes, prior):
    """By item: the pull towards the mean, and that towards the opponent in each vote."""
    to_mean, to_opponent = {}, {}
    for part in map(sorted, components(votes)):
        rows = design(votes, part)
        counts = (rows**2).sum(axis=0)
        mixing = np.linalg.eigvalsh(rows.T @ rows / np.sqrt(np.outer(counts, counts)))[1]
        typical = max(fmean(counts), 2)
        mixing /= 1 - 2 * sqrt(typical - 1) / typical + 1 / len(part)
        share = min(mixing / 0.2, 1) ** 2
        for item, count in zip(part, counts, strict=True):
            pull = prior / 4 / (1 + count / 20)
            to_mean[item], to_opponent[item] = share * pull, (1 - share) * pull / count
    return to_mean, to_opponent


def fit(votes, prior, side=None, reputations=None):
    """The scores and the side bias, which is estimated unless it is given."""
    (to_mean, to_opponent), levels, parts = (
        pulls_of(votes, prior),
        levels_of(votes),
        components(votes),
    )

    def unpacked(values):
        raw = dict(zip(levels, values[:-1].tolist(), strict=True))
        scores = {
            item: raw[item] - fmean(raw[one] for one in part) for part in parts for item in part
        }
        return scores, float(values[-1]) if side is None else side

    def cost(values):
        x, bias = unpacked(values)
        pulled = {item: x[item] + (side is None) * bias * levels[item] for item in x}
        total = SIDE_PRECISION * bias**2 / 2 + sum(to_mean[i] * pulled[i] ** 2 / 2 for i in x)
        for user, left, right, outcome, weight in votes:
            pull = max(to_opponent[left], to_opponent[right])
            total += weight * pull * (pulled[left] - pulled[right]) ** 2 / 2
            say = reputations[user] if reputations else 1
            total -= weight * say * log_likelihood(outcome, x[left] - x[right] + bias)
        return total

    return unpacked(minimize(cost, np.zeros(len(levels) + 1), method="BFGS", jac="3-point").x)


def repeats(own, scores, side):
    """One rater's information, and sums over each two of their votes that share an item."""
    by_item = defaultdict(list)
    for _, left, right, outcome, weight in own:
        p = chance(scores[left] - scores[right] + side)
        by_item[left].append((weight, outcome - p, p * (1 - p)))
        by_item[right].append((weight, p - outcome, p * (1 - p)))
    information = shared = squares = 0
    for rows in by_item.values():
        for place, (weight, error, spread) in enumerate(rows):
            information += weight * spread
            for other_place, (other_weight, other_error, other_spread) in enumerate(rows):
                couples = weight * (other_weight - (place == other_place))
                shared += couples * error * other_error
                squares += couples * spread * other_spread
    return information, shared, max(squares, 0)


def beliefs(own, scores, side, shares):
    """The chance that a rater is of each kind."""
    odds = [
        share
        * exp(
            sum(
                v[4] * log_likelihood(v[3], kind * (scores[v[1]] - scores[v[2]]) + side)
                for v in own
            )
        )
        for kind, share in zip(KINDS, shares, strict=True)
    ]
    return [value / sum(odds) for value in odds]


def judge(by_user, scores, side, reputations):
    """The next reputations."""
    shares = IMAGINARY_RATERS
    for _ in range(100):
        found = [beliefs(own, scores, side, shares) for own in by_user.values()]
        shares = [sum(kind) for kind in zip(IMAGINARY_RATERS, *found, strict=True)]
    effects, counted = {}, []
    for user, own in by_user.items():
        information, shared, squares = repeats(own, scores, side)
        effects[user] = 1 + max(0, shared - 3 * sqrt(2 * squares)) / information
        counted.append(information * reputations[user])
    typical = exp(fmean([log(effect) for effect in effects.values()], counted))
    return {
        user: (1 - 0.95 * beliefs(own, scores, side, shares)[0]) * min(1, typical / effects[user])
        for user, own in by_user.items()
    }


def limits_of(votes):
    limits = {}
    for user in {vote[0] for vote in votes}:
        own = [vote for vote in votes if vote[0] == user]
        information, _, squares = repeats(own, defaultdict(float), 0)
        limits[user] = 1 / (1 + squares / information)
    return limits


def fit_reputations(votes, prior):
    """The side bias and the reputations, in a crowd that has a common view."""
    by_user = {user: [vote for vote in votes if vote[0] == user] for user, *_ in votes}
    reputations = limits_of(votes)
    for _ in range(3):
        scores, side = fit(votes, prior, reputations=reputations)
        reputations = judge(by_user, scores, side, reputations)
    return side, reputations
