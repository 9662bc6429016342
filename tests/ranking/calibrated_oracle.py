"""Method `calibrated`, written the slow and obvious way. It shares no code with distrep."""

from collections import Counter
from dataclasses import dataclass
from math import log1p, sqrt
from statistics import fmean, pstdev

import numpy as np

from tests.ranking.oracle import grouped


@dataclass
class Rater:
    a: float
    b: float
    v: float
    h: float
    errors: float
    freedom: float

    @property
    def precision(self):
        return self.a**2 * (1 - self.h) / self.v


def fit_rater(rated, x, doubt, noise, leniency_variance, precision):
    """A Bayesian line through (x, rating), by its normal equations."""
    design = np.array([[1, x[item]] for item in rated])
    y, n, v = np.array(list(rated.values())), len(rated), noise
    unknown = sum(doubt[item] for item in rated)
    for _ in range(2):
        h = 1 / (n + v / leniency_variance)
        system = design.T @ design + np.diag([v / leniency_variance, (1 - h) * unknown + v / 0.1])
        a = max(np.linalg.solve(system, design.T @ y + [0, v / 0.1])[1], 0.02)
        b = h * sum(y - a * design[:, 1])
        errors = sum((y - design @ [b, a]) ** 2)
        used = n * h + 1 - np.linalg.inv(system)[1, 1] * v / 0.1
        freedom = max(n - used, 0) * max(1 - unknown * precision / n, 0)
        v = (errors + 6 * noise) / (freedom + 6)
    return Rater(a, b, v, h, errors, freedom)


def prior_means(score, precision, variance, popularity, company):
    items = list(score)
    centre, reach = fmean(company.values()), 1.5 * pstdev(company.values())
    design = np.array(
        [[1, popularity[i], min(max(company[i], centre - reach), centre + reach)] for i in items]
    )
    weights = np.diag([1 / (variance + 1 / precision[i]) for i in items])
    y = np.array([score[i] for i in items])
    for columns in (3, 2):
        used, penalty = design[:, :columns], np.diag([0, 4 / variance, 10][:columns])
        slopes = np.linalg.solve(used.T @ weights @ used + penalty, used.T @ weights @ y)
        if columns == 3 and slopes[2] >= 0:
            break
    highest = max(np.average(y, weights=np.diag(weights)), 0) + sqrt(variance) / 2
    return dict(zip(items, np.minimum(used @ slopes, highest), strict=True))


class Calibrated:
    """`ratings` and `weights` are keyed by (user, item)."""

    def __init__(self, ratings, scale, weights=None):
        self.scale, self.g = scale, fmean(ratings.values())
        self.weights = weights or dict.fromkeys(ratings, 1.0)
        self.y = {pair: rating - self.g for pair, rating in ratings.items()}
        self.by_user, self.by_item = grouped(self.y, 0), grouped(self.y, 1)
        self.count = Counter(item for _, item in ratings)
        self.weight = self.sum_by_item(lambda u, i: 1)
        self.means = self.mean_by_item(lambda u, i: self.y[u, i])
        typical = fmean(self.weights.values())
        self.popularity = {i: log1p(weight / typical) for i, weight in self.weight.items()}
        self.least_noise = (0.02 * (scale[1] - scale[0])) ** 2
        self.start()
        for number in range(1, 7):
            self.round(measure_company=number % 2 == 0)

    def sum_by_item(self, term):
        return {
            i: sum(self.weights[u, i] * term(u, i) for u in raters)
            for i, raters in self.by_item.items()
        }

    def mean_by_item(self, term):
        return {i: total / self.weight[i] for i, total in self.sum_by_item(term).items()}

    def over_ratings(self, term):
        return fmean(term(u, i) for u, i in self.y)

    def start(self):
        plain = {i: fmean(raters.values()) for i, raters in self.by_item.items()}
        n, k = len(self.y), len(plain)
        within = sum((y - plain[i]) ** 2 for (_, i), y in self.y.items())
        between = sum(plain[i] ** 2 for _, i in self.y)
        self.noise = max((within + (within + between) / n) / (n - k + 1), self.least_noise)
        self.variance = max(between - self.noise * (k - 1), self.noise * sqrt(2 * k)) / n
        self.leniency_variance, self.usual = self.noise / 4, 1 / self.noise
        self.score, self.company = self.means, dict.fromkeys(plain, 0.0)
        self.precision = {i: count / self.noise for i, count in self.count.items()}

    def expected(self, score):
        return prior_means(score, self.precision, self.variance, self.popularity, self.company)

    def round(self, measure_company):
        prior = self.expected(self.score)
        doubt = {i: 1 / (p + 1 / self.variance) for i, p in self.precision.items()}
        x = self.x = {
            i: doubt[i] * (p * self.score[i] + prior[i] / self.variance)
            for i, p in self.precision.items()
        }
        self.variance = (sum((x[i] - prior[i]) ** 2 for i in x) + self.noise / 8) / (
            sum(self.precision[i] * doubt[i] for i in x) + 0.5
        )
        raters = self.raters = {
            user: fit_rater(rated, x, doubt, self.noise, self.leniency_variance, self.usual)
            for user, rated in self.by_user.items()
        }
        self.reputations = {
            user: r.precision / (r.precision + 3 * self.usual) for user, r in raters.items()
        }
        if measure_company:
            self.company = self.mean_by_item(
                lambda u, i: (
                    sum(x[j] for j in self.by_user[u] if j != i) / (len(self.by_user[u]) + 2)
                )
            )

        said, counted = self.said(self.reputations)
        middle = self.over_ratings(lambda u, i: x[i])
        of_means, of_said = (
            sum(values[i] * (x[i] - middle) for _, i in self.y) for values in (self.means, said)
        )
        self.unit = min(max((of_means + self.noise) / (max(of_said, 0) + self.noise), 0.5), 2)
        self.origin = self.over_ratings(lambda u, i: raters[u].b)
        self.score = {i: self.origin + self.unit * value for i, value in said.items()}
        self.usual = self.over_ratings(lambda u, i: raters[u].precision) / self.unit**2
        self.precision = {i: self.usual * counted[i] * self.count[i] / self.weight[i] for i in x}
        errors, freedom = (
            sum(getattr(r, f) for r in raters.values()) for f in ("errors", "freedom")
        )
        self.noise = max((errors + self.noise) / (freedom + 1), self.least_noise)
        self.leniency_variance = (sum(r.b**2 for r in raters.values()) + self.noise / 8) / (
            sum(r.h * len(self.by_user[u]) for u, r in raters.items()) + 0.5
        )

    def said(self, reputations):
        """The weighted mean of what each item's ratings say of it, and how many they count as."""

        def says(user, item):
            r, x = self.raters[user], self.x
            others = sum(y - r.a * x[j] for j, y in self.by_user[user].items() if j != item)
            leniency = others / (1 / r.h - 1)
            return x[item] + (self.y[user, item] - leniency - r.a * x[item]) / max(r.a, 0.2)

        totals = self.sum_by_item(lambda u, i: reputations[u] * says(u, i))
        weights = self.sum_by_item(lambda u, i: reputations[u])
        typical = self.over_ratings(lambda u, i: reputations[u])
        return {i: totals[i] / w for i, w in weights.items()}, {
            i: w / typical for i, w in weights.items()
        }

    def on_scale(self, value):
        return min(max(self.g + value, self.scale[0]), self.scale[1])

    def scores(self, reputations):
        said, _ = self.said(reputations)
        return {i: self.on_scale(self.origin + self.unit * value) for i, value in said.items()}

    def rank_scores(self, reputations):
        own = {i: score - self.g for i, score in self.scores(self.reputations).items()}
        prior, m = self.expected(own), 1 / (self.usual * self.variance)
        scores, (_, counted) = self.scores(reputations), self.said(reputations)
        return {
            i: (n * scores[i] + m * self.on_scale(prior[i])) / (n + m) for i, n in counted.items()
        }
