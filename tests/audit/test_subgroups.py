import numpy as np
import pytest
from scipy.stats import fisher_exact

import distrep
from benchmarks.audit_errors import PLANTED, SEARCHED, searched_table, searches
from distrep.commands.audit.subgroups import levels_to_search
from tests.audit.oracle import report_of


def test_a_planted_subgroup_of_three_columns_is_found_once_with_fishers_p_value():
    table = searched_table(20_000, True, seed=1).to_pandas()
    result = distrep.audit(table, prediction="p", search=",".join(SEARCHED))
    (found,) = result.summary.search.subgroups
    inside = np.all([table[name] == int(value) for name, value in PLANTED.items()], axis=0)
    assert (found.conditions, found.rows) == (PLANTED, inside.sum())
    assert found.rate_of_rest == pytest.approx(1 - table.p[~inside].mean())
    counts = [[(~table.p[rows]).sum(), table.p[rows].sum()] for rows in (inside, ~inside)]
    p = fisher_exact(counts, alternative="greater").pvalue
    assert found.p_adjusted == pytest.approx(p * result.summary.search.tested, rel=1e-6, abs=0)
    assert "region is “2”, plan is “0” and channel is “3”" in report_of(result)


def test_overlapping_subgroups_and_one_with_more_errors_are_each_found():
    table = searched_table(30_000, False, seed=2).to_pandas()
    table.loc[(table.job == 1) & (table.device == 0), "p"] = False
    table.loc[(table.language == 4) & (table.region == 5), "p"] = False
    table.loc[(table.plan == 2) & (table.channel == 1) & (table.region == 0), "p"] ^= True
    found = distrep.audit(table, prediction="p", label="y", search=list(SEARCHED)).subgroups
    assert list(found.query("harm == 'unfavourable'").conditions) == [
        {"job": "1", "device": "0"},
        {"region": "5", "language": "4"},
    ]
    errs = {"region": "0", "plan": "2", "channel": "1"}
    assert errs in list(found.query("harm == 'wrong'").conditions)


def test_tables_with_no_subgroup_seldom_yield_one():
    # At a true rate of 5%, 98% of seeds give 3 or fewer. The benchmark runs 200 tables.
    assert sum(map(bool, searches(3000, False, trials=20, seed=3))) <= 3


def test_numbers_are_cut_into_ranges_and_rare_words_are_not_named():
    ages = levels_to_search("column", {str(age): 10 for age in range(20, 70)} | {None: 3}, 10)
    assert set(ages.names) == {"<30", "30-39", "40-49", "50-59", "60+", "(unknown)"}
    gains = levels_to_search("column", {"0": 9000} | {str(gain): 5 for gain in range(100, 200)}, 10)
    assert dict(zip(gains.names, gains.rows, strict=True)) == {"<100": 9000, "100+": 500}
    words = levels_to_search("column", {"a": 20, "A": 5, "rare": 9}, 10)
    assert dict(zip(words.names, words.rows, strict=True)) == {"a": 25, "(other)": 9}


def test_a_search_too_large_for_memory_is_refused():
    random = np.random.default_rng(0)
    table = searched_table(2000, False, 0).to_pandas()
    words = {f"c{k}": [f"v{n}" for n in random.integers(0, 32, 2000)] for k in range(20)}
    with pytest.raises(distrep.InputError, match="--memory"):
        distrep.audit(table.assign(**words), prediction="p", search=list(words), memory="500MB")
