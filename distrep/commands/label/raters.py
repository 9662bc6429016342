"""Judges each rater against the consensus, and writes `users.parquet`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from distrep.arrays import Floats
from distrep.blocks.log import Log
from distrep.commands.label.consensus import Decided
from distrep.commands.label.results import FlaggedRaters
from distrep.io import arrow
from distrep.io.schema import LABEL
from distrep.models.labels.census import Census
from distrep.models.labels.kernels import TIE
from distrep.outputs.reasons import CHANCE, FEWEST, ONE_ANSWER, SURE, Agreement, reasons
from distrep.runtime import personal
from distrep.runtime.storage import Folder

SWAPS = "swaps"
# Standard errors by which a swap must beat the right answer. Chance does that one time in twenty.
_LIKELY = 1.64


def write_users(
    log: Log, census: Census, decided: Decided, reputations: Floats, output: Folder
) -> FlaggedRaters:
    compared = np.einsum("ul->u", census.given)
    reason = _reasons(census, decided, compared, log.categories[LABEL.name])
    columns = {
        "user": log.items.as_given(),
        "reputation": arrow.from_numpy(reputations),
        "labels": arrow.from_numpy(census.labels),
        "accuracy": _share(decided.agreed.published, compared),
        "reason": reason,
    }
    if decided.consensus.gold:
        columns["gold_accuracy"] = _share(census.gold_right, census.gold_labels)
    # Equal reputations may differ in their last digits, and then go by id.
    keys = [arrow.from_numpy(reputations.round(9)), log.items.as_read()]
    order = pc.sort_indices(pa.table(keys, ["a", "b"]), [("a", "ascending"), ("b", "ascending")])
    folder = personal.declare(output, "users.parquet")
    folder.make()
    with folder.create_lasting("part-00000.parquet") as file:
        table = pa.Table.from_arrays(list(columns.values()), list(columns)).take(order)
        pq.write_table(table, file, write_statistics=False, use_dictionary=["labels", "reason"])
    one, chance, swaps = (
        pc.sum(pc.starts_with(reason, words)).as_py() or 0 for words in (ONE_ANSWER, CHANCE, SWAPS)
    )
    return FlaggedRaters(one_answer=one, chance=chance, swaps=swaps)


def _share(part: Floats, whole: Floats) -> pa.Array:
    shares = np.divide(part, whole, out=np.zeros(len(whole)), where=whole > 0)
    return arrow.null_where(whole == 0, arrow.from_numpy(shares.clip(max=1)))


def _reasons(census: Census, decided: Decided, compared: Floats, names: list[str]) -> pa.Array:
    matrices, is_busy, counts = decided.matrices, census.first >= 0, np.maximum(compared, 1e-9)
    seen = np.empty_like(census.given)
    seen[is_busy], seen[~is_busy] = np.einsum("ulk->uk", matrices), decided.rows
    agreement = _kappa(census.given / counts[:, None], seen, decided.agreed.published, counts)
    # Whoever swaps two categories is wrong on most items of both.
    is_mostly_wrong = 2 * np.einsum("ukk->uk", matrices) < seen[is_busy]
    suspects = np.flatnonzero(np.count_nonzero(is_mostly_wrong, axis=1) >= 2)
    raters = np.flatnonzero(is_busy)[suspects].tolist()
    swaps = {
        raters[place]: f"{SWAPS} {names[a]} and {names[b]}"
        for place, a, b in _swaps(matrices[suspects])
    }
    return reasons(compared, census.given.max(axis=1) / counts, agreement, swaps)


def _kappa(gives: Floats, seen: Floats, agreed: Floats, counts: Floats) -> Agreement:
    """Cohen's κ of each rater with the consensus.

    `gives` are the shares of their labels, and `seen` the consensus of their items by category.
    """
    by_chance = np.einsum("uk,uk->u", gives, seen) / counts
    room = np.maximum(1 - by_chance, 1e-9)
    kappa, error = (agreed / counts - by_chance) / room, np.sqrt(by_chance / room / counts)
    # A rater who labels every item settles the ties, and would set a bar that nobody else meets.
    says = room * counts, room * np.minimum(counts, FEWEST)
    return Agreement(kappa, error, min(np.average(kappa, weights=say) for say in says))


def _swaps(matrices: Floats) -> list[tuple[int, int, int]]:
    """Each rater who calls A B and B A, with the pair that shows it best.

    `matrices` are by rater, label and consensus. For the items of A, and again for those of B, the
    other label must be commoner than the right one, and surely commoner than guessing makes it.
    """
    size = matrices.shape[1]

    def both_ways(values: Floats) -> Floats:
        return values + values.transpose(0, 2, 1) + TIE

    right, seen = (np.einsum(f"{axes}->uk", matrices)[:, None] for axes in ("ukk", "ulk"))
    crossed, straight, items = map(both_ways, (matrices, right, seen))
    is_swap = (matrices > right) & (matrices > right).transpose(0, 2, 1)
    is_swap &= crossed - straight > _LIKELY * np.sqrt(crossed + straight)
    sureness = is_swap * (size * crossed - items) / np.sqrt(items * (size - 1))
    sureness = sureness.reshape(len(matrices), size**2)
    # The best of many pairs must clear a higher bar than a single one.
    bar = np.sqrt(SURE**2 + 2 * np.log(size * (size - 1) / 2))
    best = sureness.round(9).argmax(axis=1)
    found = np.flatnonzero(sureness.max(axis=1) > bar).tolist()
    return [(place, best[place] // size, best[place] % size) for place in found]
