"""Method `robust`, written the slow and obvious way. It shares no code with distrep."""

from math import exp, log
from statistics import fmean

from tests.ranking.oracle import grouped


def weights(ratings, scale, given=None, caps=None):
    """{(user, item): weight} after the last round, before it is multiplied by that `given`."""
    given, caps = (found or dict.fromkeys(ratings, 1) for found in (given, caps))
    by_user, by_item = grouped(caps, 0), grouped(caps, 1)
    history = {user: sum(own.values()) for user, own in by_user.items()}
    raters = {item: max(sum(own.values()), 1) for item, own in by_item.items()}
    log_counts = [log(max(history[user], 1)) for user, _ in caps]
    full_say = min(exp(fmean(log_counts, list(caps.values()))) / 2, 30)
    freedom = {(user, item): cap * (1 - 1 / raters[item]) for (user, item), cap in caps.items()}
    mean = fmean([ratings[pair] for pair in caps], list(caps.values()))
    v = fmean([(ratings[pair] - mean) ** 2 for pair in caps], list(caps.values()))
    score = scores(ratings, given)
    for _ in range(4):
        v = max(v, ((scale[1] - scale[0] or 1) / 50) ** 2)
        error = {(user, item): rating - score[item] for (user, item), rating in ratings.items()}
        weight, z = {}, {}
        for user, item in ratings:
            others = [(user, other) for other in by_user[user] if other != item]
            count = sum(caps[other] for other in others)
            total = sum(caps[other] * error[other] for other in others)
            squares = sum(caps[other] * error[other] ** 2 for other in others)
            d = sum(freedom[other] for other in others)
            leniency = total / (count + 2)
            allowed = 9 * (squares - leniency * total + v / 2) / (d + 1 / 2)
            surprise = (error[user, item] - leniency) ** 2
            evidence = min(1, max(((count + 1) / full_say) ** 2, (4 / raters[item]) ** 2))
            noise = sum(error[other] ** 2 for other in others)
            precision = min(1, v / ((noise + 5 * v) / (d + 5)))
            character = 1 if surprise <= allowed else allowed / surprise
            trust = precision**2 * character**2
            weight[user, item] = evidence * max(trust, min(1, (4 / raters[item]) ** 4))
            z[user, item] = evidence * trust
        score = scores(ratings, times(weight, given))
        d = sum(z[pair] * freedom[pair] for pair in z)
        v = sum(z[pair] * caps[pair] * error[pair] ** 2 for pair in z) / d if d else 0
    return weight


def times(weight, factor):
    return {pair: w * factor[pair] for pair, w in weight.items()}


def counted(weight):
    return {item: sum(own.values()) for item, own in grouped(weight, 1).items()}


def unproven(weight):
    return {
        user
        for user, own in grouped(weight, 0).items()
        if len(own) < 20 and fmean(own.values()) < 0.75 - 1e-9
    }


def scores(ratings, weight):
    return {
        item: fmean(list(raters.values()), [weight[user, item] for user in raters])
        for item, raters in grouped(ratings, 1).items()
    }


def reputations(weight):
    return {user: fmean(own.values()) for user, own in grouped(weight, 0).items()}


def rescaled(weight, before, after):
    return {(user, item): w * after[user] / before[user] for (user, item), w in weight.items()}
