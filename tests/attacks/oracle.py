"""Method `robust`, written the slow and obvious way. It shares no code with distrep."""

from math import exp, log
from statistics import fmean, pvariance

from tests.ranking.oracle import grouped, means


def weights(ratings, scale):
    """{(user, item): weight} after the last round."""
    by_user, by_item = grouped(ratings, 0), grouped(ratings, 1)
    full_say = min(exp(fmean(log(len(by_user[user])) for user, _ in ratings)) / 2, 30)
    freedom = {item: 1 - 1 / len(raters) for item, raters in by_item.items()}
    score, v = means(ratings), pvariance(ratings.values())
    for _ in range(4):
        v = max(v, ((scale[1] - scale[0] or 1) / 50) ** 2)
        error = {(user, item): rating - score[item] for (user, item), rating in ratings.items()}
        weight = {}
        for user, item in ratings:
            others = [other for other in by_user[user] if other != item]
            total = sum(error[user, other] for other in others)
            squares = sum(error[user, other] ** 2 for other in others)
            d = sum(freedom[other] for other in others)
            leniency = total / (len(others) + 2)
            allowed = 9 * (squares - leniency * total + v / 2) / (d + 1 / 2)
            surprise = (error[user, item] - leniency) ** 2
            evidence = min(1, max((len(by_user[user]) / full_say) ** 2, 2 / len(by_item[item])))
            precision = min(1, v / ((squares + 5 * v) / (d + 5)))
            character = 1 if surprise <= allowed else allowed / surprise
            weight[user, item] = evidence * precision**2 * character**2
        score = scores(ratings, weight)
        d = sum(w * freedom[item] for (_, item), w in weight.items())
        v = sum(w * error[pair] ** 2 for pair, w in weight.items()) / d if d else 0
    return weight


def scores(ratings, weight):
    return {
        item: fmean(list(raters.values()), [weight[user, item] for user in raters])
        for item, raters in grouped(ratings, 1).items()
    }


def reputations(weight):
    return {user: fmean(own.values()) for user, own in grouped(weight, 0).items()}


def rescaled(weight, before, after):
    return {(user, item): w * after[user] / before[user] for (user, item), w in weight.items()}
