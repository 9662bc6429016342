"""A user's value of an attribute, from any number of rows that give one."""

from distrep.maths.arrays import Codes
from distrep.maths.jit import kernel

MISSING, CONFLICTING = -1, -2


@kernel
def assign(owners: Codes, given: Codes, values: Codes) -> None:
    """Merge each row's value into its owner's. An owner past the end of `values` is no rater."""
    for row in range(len(owners)):
        user = owners[row]
        if user < len(values) and given[row] != MISSING and given[row] != values[user]:
            values[user] = given[row] if values[user] == MISSING else CONFLICTING
