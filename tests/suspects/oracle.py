"""The list of suspects in plain Python. Only the hash of an id comes from the package."""

from collections import Counter, defaultdict
from itertools import combinations
from math import log, log10, sqrt
from statistics import geometric_mean, mean

import pyarrow as pa

from distrep.blocks.kernels import ids


def hashed(value, seed):
    return int(ids.hashes(pa.array([str(value)]), seed)[0])


def votes_of(rows, scale):
    """{user: {(item, whether liked): level}}, from rows of user, item, rating and time."""
    votes = defaultdict(dict)
    for user, item, rating, _ in rows:
        level = int(20 * (rating - scale[0]) / (scale[1] - scale[0]) + 0.500001)
        votes[user][item, level > 10] = level
    return dict(votes)


def voters_of(votes):
    return Counter(vote for own in votes.values() for vote in own)


def similarity(one, other, g, votes, voters):
    """0 unless the two are linked."""
    shared = votes[one].keys() & votes[other].keys()
    k, (b, a) = len(shared), sorted([len(votes[one]), len(votes[other])])
    if k < 3:
        return 0
    same = sum(votes[one][vote] == votes[other][vote] for vote in shared)
    c = geometric_mean(voters[vote] for vote in shared)
    h = max(c - max(g - 2 - c**3 / len(votes) ** 2, 0), 2)
    p = min(a * h / voters.total(), 0.99)
    chance, share = 4 * p / (1 + 3 * p), k / b
    divergence = share * log(share / chance)
    if share < 1:
        divergence += (1 - share) * log((1 - share) / (1 - chance))
    value = (k + same) / 2 / (a + b - k)
    surprising = share > chance and b * divergence > log(len(votes)) - 3.5
    return value if surprising and value > min(0.14 + 2 * h / len(votes), 0.6) else 0


def compared_pairs(votes, voters):
    order = {vote: hashed(vote[0], 1 + vote[1]) for vote, count in voters.items() if count > 1}
    precedence = {user: (len(own), hashed(user, 0) % 2**43) for user, own in votes.items()}
    holders, leaders = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for user in sorted(votes, key=precedence.get):
        sketch = sorted(votes[user].keys() & order.keys(), key=order.get)[:10]
        for key in combinations(sketch, 3):
            for leader in holders[key][:3]:
                leaders[user][leader].append(key)
            holders[key].append(user)
    return [
        (user, leader, min(len(holders[key]) for key in keys[leader]))
        for user, keys in leaders.items()
        for leader in sorted(keys, key=lambda leader: (-len(keys[leader]), precedence[leader]))[:10]
    ]


def rings(votes):
    """{user: (ring, collusion)}, in a log with no twins that its design explains."""
    voters, partners = voters_of(votes), defaultdict(dict)
    for one, other, g in compared_pairs(votes, voters):
        if value := similarity(one, other, g, votes, voters):
            partners[one][other] = partners[other][one] = value
    groups, left = [], set(partners)
    while left:
        group = [left.pop()]
        for user in group:
            reached = left & partners[user].keys()
            left -= reached
            group += reached
        if len(group) >= 4:
            groups.append(group)
    groups.sort(key=lambda group: (-len(group), min(map(str, group))))

    def collusion(user, group):
        closest = min(partners[user], key=lambda other: (-partners[user][other], str(other)))
        k, lockstep = (
            len(votes[user].keys() & votes[closest].keys()),
            sum(sorted(partners[user].values())[-3:]) / 3,
        )
        return 1 - (1 - lockstep) ** (k / 3 * log10(min(len(group), 20)))

    return {
        user: (ring, collusion(user, group))
        for ring, group in enumerate(groups, 1)
        for user in group
    }


def blames(votes, scale, incidents, times):
    """{user: {incident: blame}}, from {incident: (the screen's, its published row)}."""
    history = {user: min(len(own).bit_length() - 1, 8) for user, own in votes.items()}
    usual = Counter(history[user] for user, own in votes.items() for _ in own)
    members = [r for own, _ in incidents.values() for r in own.members]
    found, met = defaultdict(dict), Counter(r.user for r in members)
    for incident, (screened, row) in incidents.items():
        ratings, beside = screened.members, {r for r in members if r.item == row["item"]}
        others = sum(item == row["item"] for _, item in times) - len(beside | screened.windows)
        together = sum(
            len(own.members)
            for own, one in incidents.values()
            if (one["item"], one["direction"]) == (row["item"], row["direction"])
        )
        seconds = [times[r.user, r.item] for r in ratings]
        is_short = max(seconds) - min(seconds) <= 14 * 86_400
        is_attested = is_short and row["later_raters"] == "return" and others >= 30
        is_alone = together == len(ratings)
        is_thin = row["is_thin"] and together > others * (5 if is_attested and is_alone else 1)
        if is_thin or row["later_raters"] == "agree":
            continue
        raters, upward = [r.user for r in ratings], row["direction"] == "up"
        e = max(3 * row["usual"], 0 if row["is_thin"] else row["expected"])
        values = [r.rating for r in ratings]
        spread = min(mean(values) - min(values), max(values) - mean(values)) / (scale[1] - scale[0])
        if spread > 0.15 + 1e-9:
            continue
        is_extreme = any(all(r.rating == end for r in ratings) for end in scale)
        is_strong = abs(mean(values) - scale[upward]) <= (scale[1] - scale[0]) / 4 + 1e-9
        is_sharp = is_extreme or is_short
        counts, excess = Counter(history[user] for user in raters), max(len(raters) - e, 0)
        for user in raters:
            q = usual[history[user]] / sum(usual[present] for present in counts)
            attack = (max(counts[history[user]] - 1 - e * q - sqrt(e * q), 0) + 2 * q) / (
                max(excess - 1, 0) + 2
            )
            blame = excess * attack / (excess * attack + e * q)
            if blame > 0.5 and (is_sharp or (is_strong and 10 * met[user] >= len(votes[user]))):
                found[user][incident] = blame
    return found


def suspects(rows, scale, incidents):
    """{user: (suspicion, ring or None, set of incidents)}."""
    votes, times = votes_of(rows, scale), {(user, item): time for user, item, _, time in rows}
    in_rings, blamed, found = rings(votes), blames(votes, scale, incidents, times), {}
    for user in in_rings.keys() | blamed.keys():
        (ring, lockstep), own = in_rings.get(user, (None, 0)), blamed.get(user, {})
        involvement = max(own.values(), default=0) * (0.7 + 0.3 * sqrt(len(own) / len(votes[user])))
        found[user] = 1 - (1 - lockstep) * (1 - involvement), ring, set(own)
    return found
