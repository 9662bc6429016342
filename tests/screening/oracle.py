"""The screen, written the slow and obvious way. It shares no code with distrep."""

from collections import Counter, defaultdict, namedtuple
from math import asin, floor, frexp, ldexp, log, log2, sqrt

DAY = 86_400
WIDTHS = {"day": (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45), "seen": (1, 2, 3, 4, 6, 8)}
WIDTHS["history"] = WIDTHS["day"]
Rating = namedtuple("Rating", "user item rating level day seen history")
Cohort = namedtuple("Cohort", "evidence axis start stop down members expected window side")


def describe(rows, scale):
    """From (user, item, rating, seconds or None), with one row for each user and item."""
    counts, first = Counter(user for user, *_ in rows), {}
    for user, _, _, time in rows:
        if time:
            first[user] = min(first.get(user, time // DAY), time // DAY)
    for user, item, rating, time in rows:
        day = time // DAY if time else None
        seen = first[user] if day and day >= first[user] + 7 else None
        history = 1 + floor(log2(counts[user] ** 2)) if counts[user] <= 45 else None
        level = floor(20 * (rating - scale[0]) / (scale[1] - scale[0]) + 0.500001)
        yield Rating(user, item, rating, level, day, seen, history)


def divergence(part, whole, share):
    cells = ((part, share), (whole - part, 1 - share))
    return sum(count * log(count / (whole * chance)) for count, chance in cells if count > 0)


def rate_of(n, whole, share):
    return divergence(n, whole, share) if n > whole * share else 0


def angle(share):
    return 2 * asin(sqrt(share))


def evidence(k, n, on_side, others, usual, rate):
    j, m = on_side + 8 * usual, others + 8
    gap = angle(k / n) - angle(j / m)
    if rate < 5 or gap <= 0 or gap**2 <= 9 * (1 / n + 1 / m + 0.03):
        return 0
    if others < 10 and k < 0.8 * n:
        return 0
    if n > others and angle(k / n) - angle(usual) <= 1.2:
        return 0
    pooled = (k + j) / (n + m)
    shift = divergence(k, n, pooled) + divergence(j, m, pooled)
    return shift + min(rate, 1.5 * shift)


def within(ratings, axis, start, stop):
    return [r for r in ratings if getattr(r, axis) and start <= getattr(r, axis) <= stop]


class Screen:
    def __init__(self, rows, scale):
        self.ratings = list(describe(rows, scale))
        self.bar = 7 + log(len(rows))
        self.levels = Counter(r.level for r in self.ratings)
        self.traffic = {a: Counter(getattr(r, a) for r in self.ratings) for a in WIDTHS}
        self.by_item = defaultdict(list)
        for rating in self.ratings:
            self.by_item[rating.item].append(rating)
        self.launches = [r for own in self.by_item.values() for r in self.launch(own)]

    def launch(self, own):
        first = min((r.day for r in own if r.day), default=0)
        return within(own, "day", first, first + 27)

    def others(self, own, axis, start, stop):
        """The rest of the log's ratings at these places, and one more for each place."""
        used = [place for place in self.traffic[axis] if place]
        places = range(max(start, min(used)), min(stop, max(used)) + 1)
        places = range(start, stop + 1) if axis == "history" else places
        return sum(self.traffic[axis][p] + 1 for p in places) - len(within(own, axis, start, stop))

    def rate(self, own, axis, start, stop):
        """How overfull a window is, and the size that it would be expected to have."""
        places = [getattr(r, axis) for r in own if getattr(r, axis)]
        n, total = len(within(own, axis, start, stop)), len(places)
        first, last = min(places), max(places)
        if axis == "history":
            total, whole = len(own), len(self.ratings) - len(own) + 12
        else:
            whole = self.others(own, axis, *((first, last) if axis == "day" else (1, 65535)))
        share = self.others(own, axis, start, stop) / whole
        if n < 1.5 * total * share + 4 - 1e-9:
            return 0, 0
        if axis == "day":
            share = max(share, (stop + 1 - start) / (last + 1 - first))
        rate = rate_of(n, total, share)
        if axis == "day" and start < first + 28:
            early = (own, "day", first, max(first + 27, stop))
            among = self.others(own, axis, start, stop) / self.others(*early)
            rate = min(rate, rate_of(n, len(within(*early)), among))
        return rate, max(total - n, 1) * share / (1 - share) if rate else 0

    def cohorts(self, own, axis, start, stop, found):
        rate, usual_size = self.rate(own, axis, start, stop)
        if not rate:
            return
        window = within(own, axis, start, stop)
        rest, before = set(own) - set(window), [r for r in own if (r.day or 0) < start]
        for level in sorted({r.level for r in window}):
            for down in (True, False):
                side = set(range(level + 1) if down else range(level, 21))
                members = [r for r in window if r.level in side]
                usual = sum(self.levels[x] for x in side) / self.levels.total()
                k, n, on_side = len(members), len(window), sum(r.level in side for r in rest)
                earlier = (sum(r.level in side for r in before) + 0.5) / (len(before) + 1)
                changed = before and angle(k / n) - angle(earlier) > 0.3 + len(before) ** -0.5
                if k < 5 or side >= self.levels.keys() or (axis == "day" and not changed):
                    continue
                opposite = [c for c in found if (c.axis, c.down) == (axis, not down)]
                back = sum(c.expected for c in opposite if c.start <= stop and start <= c.stop)
                p = (on_side + 8 * usual) / (len(rest) + 8)
                score = evidence(k, n + floor(back + 0.5), on_side, len(rest), usual, rate)
                expected = p * max(usual_size, (n - k) / (1 - p))
                facts = (n, on_side, len(rest))
                yield Cohort(score, axis, start, stop, down, members, expected, facts, side)

    def best(self, own, found):
        candidates = []
        for axis, widths in WIDTHS.items():
            places = sorted({getattr(r, axis) for r in own} - {None})
            for stop in places:
                starts = {min(p for p in places if p > stop - width) for width in widths}
                for start in sorted(starts, reverse=True):
                    candidates += self.cohorts(own, axis, start, stop, found)
        return max(candidates, key=lambda cohort: cohort.evidence, default=None)

    def is_usual_launch(self, cohort, item):
        k, (n, on_side, others) = len(cohort.members), cohort.window
        early = set(self.launch(self.by_item[item])) & set(cohort.members)
        if cohort.axis != "history" or 2 * len(early) <= k:
            return False
        alike = max(len(within(self.launches, "history", cohort.start, cohort.stop)) - n, 0) + 1
        rest = max(len(self.launches) - n, alike) + 12
        side = max(sum(r.level in cohort.side for r in self.launches) - k, 0) + 1
        rate = rate_of(n, n + others, alike / rest)
        return evidence(k, n, on_side, others, min(side / rest, 1), rate) <= self.bar

    def incidents(self):
        """Each as (item, kind, its ratings, the cap on each)."""
        found = list(self.scan())
        ratings, items = sum(len(own) for _, _, own, _ in found), {item for item, *_ in found}
        if 5 * ratings <= len(self.ratings) and 5 * len(items) <= len(self.by_item):
            return found
        self.levels = Counter()
        for rating in self.ratings:
            self.levels[rating.level] += 1 / len(self.by_item[rating.item])
        return list(self.scan())

    def scan(self):
        for item, own in self.by_item.items():
            found = []
            while (cohort := self.best(own, found)) and cohort.evidence > self.bar:
                found.append(cohort)
                own = [r for r in own if r not in cohort.members]
            for cohort in found:
                if not self.is_usual_launch(cohort, item):
                    cap = min(max(cohort.expected / len(cohort.members), 2**-14), 1)
                    fraction, exponent = frexp(cap)
                    cap = ldexp(round(fraction * 2**11), exponent - 11)
                    yield item, "burst" if cohort.axis == "day" else "crowd", cohort.members, cap
