"""The model of votes in plain Python, one parameter at a time.

A vote is (user, left, right, outcome, weight), and its outcome is the left item's share of the win.
"""

from collections import defaultdict
from math import exp, log
from statistics import fmean

KINDS = (0, 0.5, 1)
IMAGINARY_RATERS = (0.5, 0.5, 5)
CAREFUL = (0, 0, 1)
SIDE_PRECISION = 4
GRANTED = 0.1


def chance(kind, scores, side, left, right):
    return 1 / (1 + exp(-kind * (scores[left] - scores[right]) - side))


def judge(votes, scores, side, shares, grants):
    """Each rater's chance of being of each kind, as a part of the say that must be earned."""
    logs = defaultdict(lambda: [log(share) for share in shares])
    for user, left, right, outcome, weight in votes:
        for place, kind in enumerate(KINDS):
            p = chance(kind, scores, side, left, right)
            logs[user][place] += weight * (outcome * log(p) + (1 - outcome) * log(1 - p))
    odds = {user: [exp(value - max(own)) for value in own] for user, own in logs.items()}
    return {
        user: [(1 - grants[user]) * value / sum(own) for value in own] for user, own in odds.items()
    }


def grants_of(votes):
    """The belief that need not be earned. It shrinks for raters who exceed a tenth of all say."""
    cast = {user: sum(vote[4] for vote in votes if vote[0] == user) for user, *_ in votes}
    cap = max(cast.values())
    for _ in range(1000):
        cap = max(sum(min(cap, own) for own in cast.values()) / 10, min(cast.values()))
    return {user: GRANTED * min(1, cap / own) for user, own in cast.items()}


def newton_step(votes, beliefs, scores, side, item, slope, curvature):
    """For an item's score or, if `item` is None, for the side bias, from the prior's terms."""
    for user, left, right, outcome, weight in votes:
        if item in (None, left, right):
            for kind, belief in zip(KINDS, beliefs[user], strict=True):
                p = chance(kind, scores, side, left, right)
                factor = 1 if item is None else kind if item == left else -kind
                slope += weight * belief * factor * (outcome - p)
                curvature += weight * belief * factor**2 / 4
    return slope / curvature


def fit(votes, prior, fits_side=True, judges=False, beliefs=None, start=None):
    """The scores, the side bias and each rater's beliefs, by expectation and maximization."""
    scores, side = start or ({item: 0.0 for vote in votes for item in vote[1:3]}, 0.0)
    scores, beliefs = dict(scores), beliefs or {vote[0]: CAREFUL for vote in votes}
    shares = [count / sum(IMAGINARY_RATERS) for count in IMAGINARY_RATERS]
    counts = {item: sum(vote[4] for vote in votes if item in vote[1:3]) for item in scores}
    precisions = {item: prior / 4 / (1 + count / 20) for item, count in counts.items()}
    moved, grants = 1, grants_of(votes)
    while moved > 1e-7:
        if judges:
            beliefs = judge(votes, scores, side, shares, grants)
            counts = [sum(kind) for kind in zip(IMAGINARY_RATERS, *beliefs.values(), strict=True)]
            shares = [count / sum(counts) for count in counts]
            beliefs = {user: [*own[:2], own[2] + grants[user]] for user, own in beliefs.items()}
        prior_terms = -SIDE_PRECISION * side, SIDE_PRECISION
        moved = newton_step(votes, beliefs, scores, side, None, *prior_terms) * fits_side
        side, moved = side + moved, abs(moved)
        for part in components(votes):
            for item in part:
                mean = fmean(scores[one] for one in part)
                pulls = {one: precisions[one] * (scores[one] - mean) for one in part}
                prior_terms = fmean(pulls.values()) - pulls[item], max(precisions.values())
                step = newton_step(votes, beliefs, scores, side, item, *prior_terms)
                scores[item] += step
                moved = max(moved, abs(step))
            mean = fmean(scores[one] for one in part)
            scores.update({one: scores[one] - mean for one in part})
    return scores, side, beliefs


def reputation(beliefs):
    return sum(kind * belief for kind, belief in zip(KINDS, beliefs, strict=True))


def shifted(beliefs, wanted):
    """Beliefs with a given reputation: a mixture of these and of the careful or the random kind."""
    now = reputation(beliefs)
    other = CAREFUL if wanted > now else (1, 0, 0)
    share = (wanted - now) / (reputation(other) - now) if wanted != now else 0
    return [(1 - share) * own + share * new for own, new in zip(beliefs, other, strict=True)]


def components(votes):
    """Sets of items, the largest first, and then by their first id."""
    found = []
    for _, left, right, *_ in votes:
        joined = {left, right}.union(*(one for one in found if {left, right} & one))
        found = [one for one in found if not one & joined] + [joined]
    return sorted(found, key=lambda one: (-len(one), min(one)))
