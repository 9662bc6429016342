"""With `--weight-column`, a pass that adds up the weights of each combination."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from distrep.arrays import Floats
from distrep.commands.complete.filling import Filling
from distrep.commands.complete.ordering import Combinations
from distrep.errors import InputError
from distrep.fairness.cases.counting import WEIGHT, Counting, rows_in
from distrep.fairness.rates import share
from distrep.io.formats.source import Split
from distrep.io.predictions import CaseBatch
from distrep.runtime.runner import Runner


def weigh(runner: Runner, counting: Counting, numbers: Combinations, filling: Filling) -> Filling:
    tasks = [partial(_sum, numbers, counting.batch_rows, split) for split in counting.splits]
    weights = runner.reduce("weigh", tasks, add)[:-1].reshape(filling.rows.shape)
    if not 0 < weights[filling.crosstab.known].sum() < np.inf:
        raise InputError("The weights are all 0, or out of all range. Check --weight-column.")
    # The last digits of a sum depend on the order of the rows, and must not decide a copy.
    fractions, powers = np.frexp(np.nan_to_num(share(weights, filling.rows)))
    return replace(filling, mean_weights=np.ldexp(fractions.round(10), powers))


def _sum(numbers: Combinations, batch_rows: int, split: Split[CaseBatch]) -> Floats:
    sums = np.zeros(numbers.no_outcome + 1)
    for batch in filter(rows_in, split.read(batch_rows)):
        sums += np.bincount(numbers.of(batch), batch.numbers[WEIGHT], len(sums))
    return sums
