"""Tiny, lopsided and holed tables under drawn options: a result or a refusal, never a crash."""

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

import distrep
from distrep.commands.audit.report import body
from distrep.report.terminal import show_run
from tests.audit.oracle import report_of


def drawn(seed, kind):
    random = np.random.default_rng(seed)
    rows = random.choice([1, 12, 60, 700])

    def column(values, may_lack=True):
        shares = random.dirichlet(np.full(len(values), random.choice([0.1, 3])))
        lacks = random.random(rows) < may_lack * random.choice([0, 0, 0.3, 0.95])
        return pd.Series(random.choice(values, rows, p=shares)).mask(lacks)

    table = pd.DataFrame({name: column(["a", "b", "c", "refused"]) for name in "ghk"})
    table["p"], table["y"] = column([0, 1], False), column([0, 1])
    table["s"], table["w"] = column(random.normal(size=30)), column([0, 0.5, 900], False)
    optional = {"prediction": "p", "label": "y", "score": "s", "weight_column": "w", "control": "k"}
    optional |= {"search": "h,k,s", "reference": "g=a", "min_class_size": 1}
    options = {key: value for key, value in optional.items() if random.random() < 0.6}
    options |= {"attribute": random.choice(["g", "g+h"]), "favorable": seed % 2, "kind": kind}
    if kind != "binary":
        values = ["low", "mid", "high"] if kind == "multiclass" else [-3.5, 0, 2, 1e6]
        table["p"], table["y"] = column(values, False), column(values)
        options |= {"prediction": "p", "score": None, "search": None, "reference": None}
    if kind == "multiclass":
        options |= {"favorable": None, "favorable_value": table.p[0] if seed % 2 else None}
    return table, options


@pytest.mark.parametrize("seed", range(32))
def test_an_odd_table_is_audited_or_refused(seed):
    kind = "binary" if seed < 20 else "multiclass" if seed < 26 else "regression"
    table, options = drawn(seed, kind)
    try:
        result = distrep.audit(table, **options)
    except distrep.InputError as refusal:
        message = str(refusal)
    else:
        show_run(body(result.summary), result, Console(quiet=True))
        assert result.classes.query("attribute == 'g'").rows.sum() == len(table)
        assert " nan" not in report_of(result).lower()
        return
    assert "--" in message
