"""The job files in `jobs/`, run as commands on the real data sets."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from distrep.cli.main import main

CHECKOUT = Path(__file__).parents[2]
RATES = ("independence", "tpr", "fpr", "ppv", "npv", "accuracy")
COMPAS = {
    "African-American": (3175, 0.5761, 0.7152, 0.4234, 0.6495, 0.6486, 0.6491),
    "Asian": (31, 0.2258, 0.6250, 0.0870, 0.7143, 0.8750, 0.8387),
    "Caucasian": (2103, 0.3310, 0.5036, 0.2201, 0.5948, 0.7100, 0.6719),
    "Hispanic": (509, 0.2770, 0.4180, 0.1938, 0.5603, 0.7011, 0.6621),
    "Native American": (11, 0.7273, 1, 0.5000, 0.6250, 1, 0.7273),
    "Other": (343, 0.2041, 0.3387, 0.1279, 0.6000, 0.6996, 0.6793),
}


def run_job(name, table, out):
    job = CHECKOUT / f"jobs/{name}.toml"
    ran = CliRunner().invoke(main, ["audit", str(table), "--config", str(job), "--out", str(out)])
    assert ran.exit_code == 0, ran.output
    return json.loads((out / "latest/summary.json").read_text("utf-8"))["attributes"]


@pytest.fixture(scope="module")
def compas(shared_data, tmp_path_factory):
    return run_job("compas", shared_data / "compas", tmp_path_factory.mktemp("compas"))


def to_four_places(*figures):
    return pytest.approx(list(figures), abs=5.01e-5)


def test_compas_indices_by_race(compas):
    found = {
        one["class"]: [one[key] for key in ("rows", *RATES)] for one in compas["race"]["classes"]
    }
    assert found == {name: to_four_places(*figures) for name, figures in COMPAS.items()}


def test_compas_synthetic_indices(compas):
    found = {method: list(values.values()) for method, values in compas["race"]["indices"].items()}
    assert found["maxmin"] == to_four_places(0.5232, 0.6613, 0.4130, 0.1540, 0.3514, 0.1896)
    assert found["pairwise"] == to_four_places(0.2480, 0.2880, 0.1985, 0.0639, 0.1528, 0.0767)
    bits = [0.057450, 0.046181, 0.003507, 0.001028]
    assert found["mutual_information"] == pytest.approx(bits, abs=5e-7)


def test_compas_has_the_papers_two_groups(compas):
    assert compas["race"]["groups"] == [
        ["African-American", "Native American"],
        ["Asian", "Caucasian", "Hispanic", "Other"],
    ]


def test_compas_completeness_and_balance(compas):
    race, crossing = compas["race"]["completeness"], compas["race+sex+age_cat"]["completeness"]
    assert [race["max"], crossing["min"], crossing["max"]] == to_four_places(0.3240, 0.9444, 0.1097)
    assert list(race["balance"].values()) == to_four_places(0.7312, 0.6212, 0.3120, 0.0035)


def test_juvenile_names_only_the_nationalities_of_ten_or_more(shared_data, tmp_path):
    nationality = run_job("juvenile", shared_data / "juvenile", tmp_path)["V3_nacionalitat"]
    table = pd.read_csv(shared_data / "juvenile/juvenile.csv")
    sizes = table.V3_nacionalitat.value_counts()
    found = {one["class"]: one for one in nationality["classes"]}
    assert set(found) == {*sizes.index[sizes >= 10], "(other)"}
    assert nationality["completeness"]["combinations"] == len(sizes) == 62
    reoffended = table.query("V3_nacionalitat == 'Marroc' and V115_reincidencia_2015 == 'Sí'")
    assert found["Marroc"]["tpr"] == (reoffended.log_reg_prob >= 0.5).mean()


def test_the_tables_of_local_law_144(adult, tmp_path):
    table = adult.rename(columns={"predicted": "selected", "score_trees": "score"})
    table["race"] = table.race.mask(table.index % 50 == 0)
    table.to_parquet(tmp_path / "applicants.parquet")
    found = run_job("local-law-144", tmp_path / "applicants.parquet", tmp_path / "out")
    table["sex+race"] = table.sex + "+" + table.race
    table["above"] = table.score > table.score.median()
    for name in ("sex", "race", "sex+race"):
        expected = (
            table.fillna("(unknown)").groupby(name)[["selected", "above"]].agg(["size", "sum"])
        )
        assert {
            one["class"]: [
                count
                for figures in (one, one["scores"]["score"])
                for count in (figures["rows"], figures["favorable_rows"])
            ]
            for one in found[name]["classes"]
        } == expected.T.to_dict("list")


def test_protecting_the_small_cells_of_compas_withholds_few_others(compas):
    cells = compas["race+sex+age_cat"]["classes"]
    withheld = [one for one in cells if not one["counts"] and one["class"] != "(other)"]
    assert 0 < sum(one["rows"] for one in withheld) < 100
