"""The model of labels as its formulas state it, in plain Python, with a matrix for every rater."""

from collections import Counter, defaultdict
from itertools import product
from math import exp, inf, log, prod, sqrt

from distrep.models.labels.fit import FEW_CATEGORIES, Constants

CLEAR, CONTESTED = SUBTYPES = ("clear", "contested")


def shares(weights):
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


class Model:
    def __init__(self, rows, gold=None):
        """`rows` are (user, item, label). A user's several labels of an item share a vote."""
        self.constants, self.gold = Constants(), gold or {}
        self.categories = sorted({label for _, _, label in rows})
        self.states = list(product(self.categories, SUBTYPES))
        votes = Counter((user, item) for user, item, _ in rows)
        self.by_item, self.by_user = defaultdict(list), defaultdict(list)
        for (user, item, label), copies in Counter(rows).items():
            self.by_item[item].append((user, label, copies / votes[user, item]))
            self.by_user[user].append((item, label, copies / votes[user, item]))
        self.compared = {i for i, own in self.by_item.items() if len(own) > 1 or i in self.gold}
        if not self.compared:
            return
        self.set_priors()
        judged = self.compared
        self.is_gold_unfair = self.are_unlike(self.gold, self.by_item.keys() - self.gold.keys())
        if self.are_unlike(self.by_item.keys() - judged, judged - self.gold.keys()):
            self.compared = set(self.by_item)
        posterior = {item: self.start(item) for item in self.compared}
        self.accuracy, self.first = dict.fromkeys(self.by_user, inf), None
        labels = [(user, w) for item in judged for user, _, w in self.by_item[item]]
        for done in range(self.constants.rounds):
            before = dict(self.accuracy)
            self.maximize(posterior, 1 if done else self.constants.gold_start)
            posterior = {item: self.in_round(item) for item in self.compared}
            moves = (w * abs(self.accuracy[user] - before[user]) for user, w in labels)
            if sum(moves) < self.constants.tolerance * sum(w for _, w in labels):
                break

    def are_unlike(self, *sets_of_items):
        one, other = mixes = Counter(), Counter()
        for mix, items in zip(mixes, sets_of_items, strict=True):
            for _, label, weight in (row for item in items for row in self.by_item[item]):
                mix[label] += weight
        if not (fewest := min(one.total(), other.total())):
            return False
        gaps = (one[k] / one.total() - other[k] / other.total() for k in self.categories)
        return sum(max(gap, 0) for gap in gaps) > 0.05 + sqrt(len(self.categories) / fewest)

    def set_priors(self):
        usual, size = self.constants.priors, len(self.categories)
        labels = {
            user: [(i, k, w) for i, k, w in own if i in self.compared]
            for user, own in self.by_user.items()
        }

        def agreement(item, label, weight):
            others = sum(w for *_, w in self.by_item[item]) - weight
            same = sum(w for _, k, w in self.by_item[item] if k == label) - weight
            return same / others if others > 1e-9 else 0

        def priors(values, nulls, freedom, margin):
            """`values` has, by user, each label's weight and figures; `nulls`, their moments."""
            counts = {user: sum(w for w, _ in own) for user, own in values.items() if own}
            total, squares = sum(counts.values()), dict.fromkeys(counts, 0)
            for place, (expected, variance) in enumerate(nulls):
                sums = {user: sum(w * x[place] for w, x in values[user]) for user in counts}
                for user, n in counts.items():
                    squares[user] += (sums[user] - n * expected) ** 2 / n / variance
            raters = max(len(counts), 2)
            chance, luck = (raters - 1) * freedom, log(raters)
            excess = max(sum(squares.values()) - chance, 0) + margin * sqrt(2 * chance)
            room = total - sum(n * n for n in counts.values()) / total
            crowd = max(excess / max(room, 1e-12), 1e-12)
            bound = freedom + 2 * sqrt((freedom - 1) * luck) + 2 * luck
            own = {user: (squares[user] - bound) / n for user, n in counts.items()}
            return {user: freedom / max(crowd, own.get(user, 0)) for user in values}

        def figures(of):
            return {u: [(w, of(i, k, w)) for i, k, w in own] for u, own in labels.items()}

        def mean(values, place=0, power=1):
            pairs = [pair for own in values.values() for pair in own]
            return sum(w * x[place] ** power for w, x in pairs) / sum(w for w, _ in pairs)

        given = figures(lambda i, label, w: [label == k for k in self.categories])
        favourites = [(mean(given, k), mean(given, k) + 1e-15) for k in range(size)]
        by_leaning = priors(given, favourites, size - 1, 1)
        leaning = min(max(*priors(given, favourites, size - 1, -1).values(), 1), usual.leaning)

        agreed = figures(lambda *label: [agreement(*label)])
        slope = sqrt(max(size * mean(agreed) - 1, 0) / (size - 1))
        p, noise = (1 + (size - 1) * slope) / size, mean(agreed, power=2) - mean(agreed) ** 2
        noise = max(noise, 1e-12)
        by_agreement = priors(agreed, [(mean(agreed), noise)], 1, 1)

        by_gold = dict.fromkeys(labels, inf)
        if self.gold:
            right = {
                user: [(w, [k == self.gold[i]]) for i, k, w in own if i in self.gold]
                for user, own in labels.items()
            }
            share = mean(right | {None: [(1, [0]), (1, [1])]})
            by_gold = priors(right, [(share, share * (1 - share))], 1, -2)

        self.priors = {}
        for user in labels:
            accuracy = min(by_agreement[user] * p * (1 - p) * slope**2 / noise, by_gold[user])
            firm = max(min(by_leaning[user] / usual.leaning, accuracy / usual.accuracy), 1)
            self.priors[user] = usual._make(firm * tau for tau in usual._replace(leaning=leaning))

    def start(self, item):
        votes = dict.fromkeys(self.categories, 0)
        for _, label, weight in self.by_item[item]:
            votes[label] += weight
        odds = {}
        for category, share in shares(votes).items():
            clear = 1 / (1 + exp(30 * (self.constants.clear_from - share)))
            own = share**3 if item not in self.gold else category == self.gold[item]
            odds |= {(category, CLEAR): own * clear, (category, CONTESTED): own * (1 - clear)}
        return shares(odds)

    def in_round(self, item):
        posterior = self.expect(item)
        if len(self.categories) <= FEW_CATEGORIES or item in self.gold:
            return posterior
        given = {label for _, label, _ in self.by_item[item]}
        return shares({state: p * (state[0] in given) for state, p in posterior.items()})

    def expect(self, item, hedge=0):
        own = self.by_item[item]
        voters = sum(weight for *_, weight in own)
        return shares(
            {
                state: self.prior[state]
                * exp(sum(w * self.mixes[u][state[0]] for u, _, w in own) / voters)
                * prod(self.hedged(u, state, k, hedge) ** w for u, k, w in own)
                * (self.gold.get(item, state[0]) == state[0])
                for state in self.states
            }
        )

    def hedged(self, user, state, label, hedge):
        gives, size = self.gives[user], len(self.categories)
        accuracy = sum(gives[k, state[1]][k] for k in self.categories) / size
        even = accuracy if label == state[0] else (1 - accuracy) / (size - 1)
        return gives[state][label] ** (1 - hedge) * even**hedge

    def maximize(self, posterior, gold_weight):
        items = [
            (0.01 if self.is_gold_unfair and i in self.gold else 1, p) for i, p in posterior.items()
        ]
        self.prior = shares({s: 0.1 + sum(w * p[s] for w, p in items) for s in self.states})
        self.first = self.first or {k: self.share_of(k) for k in self.categories}
        self.prior = {s: p / self.share_of(s[0]) * self.first[s[0]] for s, p in self.prior.items()}
        counts = {user: defaultdict(float) for user in self.by_user}
        for item, state in product(self.compared, self.states):
            for user, label, weight in self.by_item[item]:
                own = weight * (gold_weight if item in self.gold else 1)
                counts[user][state, label] += own * posterior[item][state]
        crowd, usual = self.crowd(counts)
        self.gives = {user: self.rater(user, own, crowd, usual) for user, own in counts.items()}
        seen = {user: dict.fromkeys(self.categories, 0) for user in counts}
        for user, own in counts.items():
            for ((category, _), _), count in own.items():
                seen[user][category] += count
        everyone = shares({k: 0.1 + sum(own[k] for own in seen.values()) for k in self.categories})
        self.mixes = {user: self.mix(own, everyone) for user, own in seen.items()}

    def mix(self, seen, everyone):
        total = sum(seen.values())
        divergence = sum(n * log(n / total / everyone[k]) for k, n in seen.items() if n)
        usual = len(seen) - 1 + 2 * log(len(self.by_user)) + 0.05 * total
        force = 1 - usual / max(divergence, usual)
        own = shares({k: n + 20 * everyone[k] for k, n in seen.items()})
        return {k: force * log(own[k] / everyone[k]) for k in seen}

    def crowd(self, counts):
        others, pooling = len(self.categories) - 1, self.constants.pooling
        pooled = {
            state: {
                label: sum(own[state, label] for own in counts.values())
                + (1 if label == state[0] else 1 / others)
                for label in self.categories
            }
            for state in self.states
        }

        def accuracy(subtypes):
            rows = {state: row for state, row in pooled.items() if state[1] in subtypes}
            right = sum(row[state[0]] for state, row in rows.items())
            return right / sum(sum(row.values()) for row in rows.values())

        crowd = {}
        for state, row in pooled.items():
            right = accuracy([state[1]])
            crowd[state] = {
                label: pooling * share
                + (1 - pooling) * (right if label == state[0] else (1 - right) / others)
                for label, share in shares(row).items()
            }
        return crowd, accuracy(SUBTYPES)

    def rater(self, user, counts, crowd, usual):
        priors, categories = self.priors[user], self.categories
        seen = {state: sum(counts[state, label] for label in categories) for state in self.states}
        right = sum(counts[state, state[0]] for state in self.states)
        accuracy = (right + priors.accuracy * usual) / (sum(seen.values()) + priors.accuracy)
        self.accuracy[user] = accuracy
        ratio = accuracy / (1 - accuracy) / (usual / (1 - usual))
        skilled = {
            state: shares({k: p * (ratio if k == state[0] else 1) for k, p in row.items()})
            for state, row in crowd.items()
        }
        imagined = priors.leaning / len(categories)
        leaning = {
            k: (sum(counts[state, k] for state in self.states) + imagined)
            / (sum(seen[state] * skilled[state][k] for state in self.states) + imagined)
            for k in categories
        }
        base = {s: shares({k: skilled[s][k] * leaning[k] for k in categories}) for s in self.states}
        if len(self.by_user[user]) < 4 * len(categories):
            return base
        gives = {
            s: shares({k: counts[s, k] + priors.confusion * base[s][k] for k in categories})
            for s in self.states
        }
        clear, contested = (sum(gives[k, s][k] for k in categories) - 1 for s in SUBTYPES)
        if clear > 0 and contested < 0.2 * clear:
            mix = min(0.2 * clear - contested, clear) / (clear - contested)
            for k, label in product(categories, categories):
                own = gives[k, CONTESTED]
                own[label] = (1 - mix) * own[label] + mix * gives[k, CLEAR][label]
        return gives

    def share_of(self, category):
        return sum(self.prior[category, subtype] for subtype in SUBTYPES)

    def chance_of(self, user, label, category):
        both = (self.prior[category, s] * self.gives[user][category, s][label] for s in SUBTYPES)
        return sum(both) / self.share_of(category)

    def probabilities(self, item, factors=None):
        """`factors` are those of harmonization, by user."""
        posterior, own = self.expect(item, self.constants.hedge), self.by_item[item]
        power = 1 / (1 + self.constants.correlation * (sum(weight for *_, weight in own) - 1))
        odds = {k: posterior[k, CLEAR] + posterior[k, CONTESTED] for k in self.categories}
        for (user, label, weight), k in product(own if factors else [], self.categories):
            odds[k] *= self.chance_of(user, label, k) ** (weight * (factors[user] - 1))
        odds = {k: value**power for k, value in odds.items()}
        given = {label: odds[label] for _, label, _ in own}
        limit = 0.99 * max(given.values()) or inf
        return shares({k: min(value, limit) for k, value in odds.items()} | given)

    def reputation(self, user):
        information = 0
        for label in self.categories:
            joint = {k: self.share_of(k) * self.chance_of(user, label, k) for k in self.categories}
            gives = sum(joint.values())
            information += sum(p * log(p / gives / self.share_of(k)) for k, p in joint.items())
        return information / -sum(self.share_of(k) * log(self.share_of(k)) for k in self.categories)


def alpha(rows):
    """Krippendorff's, from all ordered pairs of labels. No user may label an item twice."""
    by_item = defaultdict(list)
    for _, item, label in rows:
        by_item[item].append(label)
    units = [labels for labels in by_item.values() if len(labels) > 1]
    values = [label for labels in units for label in labels]
    within = sum(sum(a != b for a in own for b in own) / (len(own) - 1) for own in units)
    overall = sum(a != b for a in values for b in values) / (len(values) - 1)
    return 1 - within / overall
