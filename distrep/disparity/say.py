"""Follows each class's weight through the steps of a run, to tell which step takes say from whom.

With x a rater's weight before a step and y after it, a class keeps R = Σy / Σx. Its factor is its R
over that of the other classes together. R has the variance Σ(y − R x)² / (Σx)², which counts raters
and not ratings. Raters stay in the class that they declare, even where the screen moves them to
`(unknown)`: otherwise the screen could silence a class and leave no trace.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import add

import numpy as np
from scipy.special import ndtr

from distrep.arrays import Codes, Floats, starts_of
from distrep.blocks.files import COUNTS, BlockFile
from distrep.blocks.kernels.jit import kernel
from distrep.blocks.log import Log
from distrep.blocks.profiles import Attribute, Members
from distrep.blocks.stored import Stored
from distrep.disparity import disclosure
from distrep.disparity.gaps import ALPHA, holm
from distrep.disparity.results import RaterAttribute, Say, Step
from distrep.io.schema import WEIGHT

# The least loss that is worth telling. Caps fall on a few items, so a small share of all of a
# class's weight can be all its say on those. Reputations have their own test, in `gaps`.
_NOTABLE: dict[Step, float] = {"weights": 0.05, "age": 0.05, "caps": 0.01}
_SUMS = _BEFORE, _AFTER, _XX, _XY, _YY, _LOWERED = range(6)


def with_say(
    described: Mapping[str, RaterAttribute],
    log: Log,
    weighings: Mapping[Step, Log],
    reputations: Mapping[Step, Sequence[Stored]],
) -> dict[str, RaterAttribute]:
    """`log` is as it was read. The mappings hold the log, or the reputations, after each step."""
    if not described:
        return {}
    attributes = [log.attributes[name] for name in described]
    firsts = starts_of(np.array([len(one.classes.names) for one in attributes])).tolist()
    tasks = [
        partial(
            _sum_steps,
            bucket.counts,
            [weighed.files[index] for weighed in weighings.values()],
            [stage[index] for stage in reputations.values()],
            [one.members[index] for one in attributes],
            firsts,
        )
        for index, bucket in enumerate(log.buckets)
    ]
    sums = np.split(log.runner.reduce("follow say", tasks, add), firsts[1:-1])
    found = {}
    for (name, record), attribute, own in zip(described.items(), attributes, sums, strict=True):
        say, capped = _judge(attribute, [*weighings, *reputations], own)
        classes = [
            c.model_copy(update={"capped_share": capped.get(c.name)}) for c in record.classes
        ]
        found[name] = record.model_copy(update={"classes": classes, "say": say})
    return found


def _judge(
    attribute: Attribute, steps: list[Step], sums: Floats
) -> tuple[list[Say], dict[str, float]]:
    """`sums` is by class, step and `_SUMS`. Also returns each described class's capped share."""
    classes, is_cap = attribute.classes, np.array(steps) == "caps"
    kept, compared = _kept(sums), classes.compared
    lowered = sums[:, is_cap, _LOWERED]
    if disclosure.hides_a_few(attribute) or ((lowered > 0) & (lowered < classes.minimum)).any():
        kept = disclosure.blurred_ratios(kept, _kept(sums.sum(axis=0)), np.array(classes.sizes))
    lost = (1 - kept[:, is_cap]).sum(axis=1).clip(0, 1)
    capped = {classes.names[index]: float(lost[index]) for index in classes.described}
    if len(compared) < 2:
        return [], capped

    own, before = sums[compared], sums[compared, :, _BEFORE]
    others, after = own.sum(axis=0) - own, before * kept[compared]
    factors = _ratio(kept[compared], _ratio(after.sum(axis=0) - after, others[..., _BEFORE]))
    error = np.sqrt(np.maximum(_variance(own) + _variance(others), np.finfo(float).tiny))
    p = 2 * ndtr(-np.abs(_kept(own) - _kept(others)) / error)
    told = np.apply_along_axis(holm, 0, p) < ALPHA
    told &= 1 - factors >= [_NOTABLE.get(step, np.inf) for step in steps]
    told &= is_cap | (factors.prod(axis=1, keepdims=True) < 1)  # Age can make up for weights.
    worst = np.where(told, factors, np.inf).argmin(axis=1)
    say = [
        Say(
            name=classes.names[index],
            capped_share=lost[index],
            steps=dict(zip(steps, factors[index].tolist(), strict=True)),
            taken_by=steps[worst[index]] if told[index].any() else None,
        )
        for index in compared
    ]
    return say, capped


def _ratio(part: Floats, whole: Floats) -> Floats:
    """1 where there was no weight to begin with."""
    return np.divide(part, whole, out=np.ones_like(part), where=whole > 0)


def _kept(sums: Floats) -> Floats:
    return _ratio(sums[..., _AFTER], sums[..., _BEFORE])


def _variance(sums: Floats) -> Floats:
    kept = _kept(sums)
    squares = sums[..., _YY] - 2 * kept * sums[..., _XY] + kept**2 * sums[..., _XX]
    return _ratio(squares, sums[..., _BEFORE] ** 2)


def _sum_steps(
    stored_counts: Stored,
    files: list[BlockFile],
    reputations: list[Stored],
    members: list[Members],
    firsts: list[int],
) -> Floats:
    """By class of any attribute, step and `_SUMS`. An attribute's classes begin at `firsts`."""
    counts = stored_counts.load()
    weights = [counts.astype(np.float64), *(_weights_by_user(file) for file in files)]
    by_user = np.array(weights + [weights[-1] * stage.load() for stage in reputations])
    sums = np.zeros((firsts[-1], len(by_user) - 1, len(_SUMS)))
    for first, of_bucket in zip(firsts, members, strict=False):
        _add_users(by_user, of_bucket.load(), sums[first:])
    return sums


def _weights_by_user(file: BlockFile) -> Floats:
    blocks = file.arrays(COUNTS, WEIGHT.name)
    sums = (np.add.reduceat(b[WEIGHT.name], starts_of(b[COUNTS])[:-1]) for b in blocks)
    return np.concatenate([np.zeros(0), *sums])


@kernel
def _add_users(by_user: Floats, classes: Codes, sums: Floats) -> None:
    for step in range(len(by_user) - 1):
        for user in range(len(classes)):
            x, y = by_user[step, user], by_user[step + 1, user]
            for column, value in enumerate((x, y, x * x, x * y, y * y, 1.0 if y < x else 0.0)):
                sums[classes[user], step, column] += value
