"""The screen, written the slow and obvious way. It shares no code with distrep."""

from collections import Counter, defaultdict, namedtuple
from math import asin, copysign, floor, frexp, ldexp, log, log2, sqrt
from statistics import fmean

DAY = 86_400
WIDTHS = {"day": (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45), "seen": (1, 2, 3, 4, 6, 8)}
WIDTHS["history"] = WIDTHS["day"]
Rating = namedtuple("Rating", "user item rating level day seen history is_first_timer")
Cohort = namedtuple("Cohort", "evidence axis start stop down members expected window side")
Incident = namedtuple("Incident", "item kind members cap vouched windows")


def describe(rows, scale):
    """From (user, item, rating, seconds or None), with one row for each user and item."""
    counts, first = Counter(user for user, *_ in rows), {}
    last = Counter()
    for user, _, _, time in rows:
        if time:
            first[user] = min(first.get(user, time // DAY), time // DAY)
            last[user] = max(last[user], time // DAY)
    for user, item, rating, time in rows:
        day = time // DAY if time else None
        seen = first[user] if day and day >= first[user] + 7 else None
        history = 1 + floor(log2(counts[user] ** 2)) if counts[user] <= 45 else None
        level = floor(20 * (rating - scale[0]) / (scale[1] - scale[0]) + 0.500001)
        is_first_timer = counts[user] <= 10 and last[user] < first.get(user, 0) + 7
        yield Rating(user, item, rating, level, day, seen, history, is_first_timer)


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

    def best(self, own, found, axes):
        candidates = []
        for axis in axes:
            places = sorted({getattr(r, axis) for r in own} - {None})
            for stop in places:
                starts = {min(p for p in places if p > stop - width) for width in WIDTHS[axis]}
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
        found = self.scan()
        kept = [
            (item, c) for item in found for c in found[item] if not self.is_usual_launch(c, item)
        ]
        ratings, items = sum(len(c.members) for _, c in kept), {item for item, _ in kept}
        if 5 * ratings > len(self.ratings) or 5 * len(items) > len(self.by_item):
            self.levels = Counter()
            for rating in self.ratings:
                self.levels[rating.level] += 1 / len(self.by_item[rating.item])
            found = self.scan()
        events = {item: merged(list(self.retested(item, found[item]))) for item in found}
        for item, cohorts in found.items():
            if not events[item] and any(cohort.axis != "day" for cohort in cohorts):
                bursts = self.set_aside(self.by_item[item], ["day"])
                events[item] = merged(list(self.retested(item, bursts)))
        inside = {r for own in events.values() for event in own for r in members_of(event)}
        rest = [r for r in self.ratings if r not in inside]
        rarity = min(
            slope(sum(r.history == 1 for r in rest) / len(rest), 0.18, 0.12),
            slope(sum(r.is_first_timer for r in rest) / len(rest), 0.5, 0.35),
        )
        usual = sum(level * count for level, count in self.levels.items()) / self.levels.total()
        life = day_at(self.ratings, 1) + 1 - day_at(self.ratings, 0)
        for item, own in events.items():
            yield from limited(self.by_item[item], own, inside, rarity, usual / 20, life)

    def scan(self):
        return {item: self.set_aside(own, WIDTHS) for item, own in self.by_item.items()}

    def set_aside(self, own, axes):
        found = []
        while (cohort := self.best(own, found, axes)) and cohort.evidence > self.bar:
            found.append(cohort)
            own = [r for r in own if r not in cohort.members]
        return found

    def retested(self, item, cohorts):
        """Each cohort that also passed 120 days after its middle, with the weight it would lose."""
        own = everyone = self.by_item[item]
        for cohort in cohorts:
            window = within(own, cohort.axis, cohort.start, cohort.stop)
            horizon, last = day_at(cohort.members, 0.5) + 120, day_at(own, 1)
            rivals = {
                r
                for c in cohorts
                if c.down != cohort.down and not self.is_usual_launch(c, item)
                for r in c.members
            }
            now = [r for r in own if r in window or r not in rivals]
            by_then = [r for r in now if r in window or (r.day or 0) <= horizon]
            spare = min(
                self.spare(cohort, now, last), self.spare(cohort, by_then, min(last, horizon))
            )
            if spare and not self.is_usual_launch(cohort, item):
                distance = max(abs(mean(cohort.members) - mean(everyone)), 0.015)
                excess = max(len(cohort.members) - cohort.expected, 0)
                faded = spare * 0.015 * len(everyone) / distance
                yield cohort, min(excess, faded + excess * slope(len(everyone), 100, 50))
            own = [r for r in own if r not in cohort.members]

    def spare(self, cohort, own, last_day):
        axis, start, stop = cohort.axis, cohort.start, cohort.stop
        window, placed = within(own, axis, start, stop), within(own, axis, 1, 65535)
        life = (day_at(own, 0), last_day) if axis == "day" else (1, 65535)
        whole = self.others(own, axis, *life)
        if axis == "history":
            placed, whole = own, len(self.ratings) - len(own) + 12
        share = self.others(own, axis, start, stop) / whole
        if axis == "day":
            share = max(share, (stop + 1 - start) / (life[1] + 1 - life[0]))
        k, n = len(cohort.members), len(window)
        rest = [r.level in cohort.side for r in own if r not in window]
        usual = sum(self.levels[x] for x in cohort.side) / self.levels.total()

        def passes(gone):
            rate = rate_of(n - gone, len(placed) - gone, share)
            return evidence(k - gone, n - gone, sum(rest), len(rest), usual, rate) > self.bar

        return next(gone for gone in range(k) if k - gone < 5 or not passes(gone))


def slope(value, none, full):
    return min(max((value - none) / (full - none), 0), 1)


def mean(ratings):
    return sum(r.level for r in ratings) / len(ratings) / 20


def day_at(ratings, share):
    days = sorted(r.day for r in ratings if r.day)
    return days[floor(share * (len(days) - 1))] if days else 65536 * (share >= 0.5)


def members_of(event):
    return [r for cohort, _ in event for r in cohort.members]


def merged(parts):
    """Cohorts in one direction that lie within two weeks of each other are one event."""
    events = []
    for part in parts:
        own = part[0].members
        near = [
            event
            for event in events
            if event[0][0].down == part[0].down
            and day_at(members_of(event), 0) <= day_at(own, 1) + 14
            and day_at(own, 0) <= day_at(members_of(event), 1) + 14
        ]
        events = [event for event in events if event not in near]
        events.append([one for one in parts if one is part or any(one in e for e in near)])
    return events


def limited(own, events, inside, rarity, usual_mean, life):
    """One item's incidents, under the limits and with what later raters restore."""
    claims = []
    for event in events:
        members, wanted = members_of(event), sum(weight for _, weight in event)
        windows = {r for c, _ in event for r in within(own, c.axis, c.start, c.stop)}
        baseline = set(own) - inside - windows
        new = sum(r.is_first_timer for r in members)
        during = [r for r in own if day_at(members, 0.25) <= (r.day or 0) <= day_at(members, 0.75)]
        dominance = sum(r.is_first_timer and r in members for r in during) / len(during)
        exempt = min(rarity * slope(dominance, 0.5, 0.9) * new, wanted)
        claims.append((exempt, min(wanted - exempt, len(baseline)), baseline, windows))
    room = 3 / 8 * (len(own) - sum(claim[0] for claim in claims))
    granted = room / max(sum(claim[1] for claim in claims), room)
    for event, (exempt, rest, baseline, windows) in zip(events, claims, strict=True):
        members, allowed = members_of(event), exempt + granted * rest
        down, is_burst = event[0][0].down, event[0][0].axis == "day"
        timed = [c for c, _ in event if c.axis == "day" or not is_burst]
        end = day_at([r for c in timed for r in c.members], 0.9)
        crowds = [c for other in events for c, _ in other if c.axis != "day" and c.down == down]
        alike = {r for c in crowds for r in c.members if not r.is_first_timer}
        during = {r for c in timed for r in within(own, c.axis, c.start, c.stop)}
        later = {r for r in (set(own) - inside | alike) - during if (r.day or 0) > end}
        removed = allowed - restored(members, down, baseline - later, later, allowed, usual_mean)
        fraction, exponent = frexp(max(1 - removed / len(members), 2**-14))
        cap = ldexp(round(fraction * 2**11), exponent - 11)
        days = day_at(members, 0.75) - day_at(members, 0.25)
        burst = min(slope(days, 48, 34), slope(days / life, 0.35, 0.2))
        kind = "burst" if is_burst else "crowd"
        vouched = allowed and exempt * burst / allowed
        yield Incident(own[0].item, kind, members, cap, vouched, windows)


def restored(members, down, earlier, later, allowed, usual_mean):
    if not later:
        return 0
    sign = -1 if down else 1
    before = (sum(r.level for r in earlier) / 20 + usual_mean) / (len(earlier) + 1)
    gap = max(sign * (mean(members) - before), 0.1)
    error = 0.2 * sqrt(1 / len(later) + 1 / (len(earlier) + 1))
    side = 1 - (sign * (mean(members) - mean(later)) + error) / gap
    agreeing, agreed = (
        sum(sign * (r.level / 20 - (before + mean(members)) / 2) > 0 for r in some)
        for some in (later, earlier)
    )
    spread = sqrt(1 / len(later) + 1 / (len(earlier) + 1) + 0.03)
    share = (agreed + 0.5) / (len(earlier) + 1)
    certainty = slope((angle(agreeing / len(later)) - angle(share)) / spread, 1, 2.5)
    beyond_doubt = certainty * (agreeing - share * len(later))
    earned = max(slope(side, 0.15, 0.55) * allowed, 4 * beyond_doubt)
    return min(earned, allowed, 4 * max(agreeing - 1, 0))


def held(incidents, ratings, score, span):
    """Scores by item, within the bound. `score` fits the ratings under some weights."""
    items = {one.item for one in incidents}
    inside = {(r.user, r.item): r for one in incidents for r in one.windows}
    uncapped = score({})
    capped = score({(r.user, r.item): one.cap for one in incidents for r in one.members})
    alone = score({pair: 1e-12 for pair in ratings if pair[1] in items and pair not in inside})
    others = score({pair: 1e-12 for pair, r in inside.items() if r.is_first_timer})
    scores = {}
    for item, base in uncapped.items():
        shift, most = capped[item] - base, span / 40
        if own := [one for one in incidents if one.item == item]:
            removed = [len(one.members) * (1 - one.cap) + 1e-12 for one in own]
            vouched = fmean([one.vouched for one in own], removed)
            raters, sign = sum(pair[1] == item for pair in inside), copysign(1, shift)
            error = max(sign * (base - alone[item]) - 0.2 * span / sqrt(raters), 0)
            reach = max(sign * (others[item] - base), 0)
            new = slope(fmean(r.is_first_timer for one in own for r in one.members), 0.5, 0.9)
            most += min(0.55 * error + vouched * reach, 2.6 * reach + (1 - new) * 0.55 * error)
        scores[item] = base + copysign(min(abs(shift), most), shift)
    return scores
