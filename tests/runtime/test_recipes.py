"""The recipes in `deploy/` and `docs/recipes.md` do what their pages say."""

import configparser
import os
import re
import runpy
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import distrep
from distrep.runtime.run import Run
from distrep.runtime.storage import Folder
from tests.runtime.ranking import assert_same_answer, write_log

ROOT = Path(__file__).parents[2]


def test_a_database_table_ranks_as_its_rows_do_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/recipes.md").read_text("utf-8")
    make_table, recipe = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(make_table, names := {})
    reviews = names["reviews"].astype("Int64")
    reviews["customer"] += 2**60
    reviews.loc[4000, "customer"] = reviews.loc[4001, "stars"] = pd.NA
    reviews.to_sql("reviews", names["url"], index_label="id", if_exists="replace")
    exec(recipe, names)
    result = names["result"]
    assert result.summary.input.rows == len(reviews)
    assert_same_answer(result, distrep.rank(reviews.set_axis(["user", "item", "rating"], axis=1)))


class FailWithoutRetry(Exception):
    pass


@pytest.fixture(params=["airflow.sdk.exceptions", "airflow.exceptions"])
def airflow_task(request, tmp_path, monkeypatch):
    """The DAG's one task, as a function of the logical date, from Airflow 3.2 on and before."""
    tasks = []

    def task(**_):
        return lambda function: lambda: tasks.append(function)

    modules = {
        "airflow": SimpleNamespace(),
        "airflow.sdk": SimpleNamespace(dag=lambda **_: lambda function: function, task=task),
        "airflow.sdk.exceptions": SimpleNamespace(),
    }
    modules[request.param] = SimpleNamespace(AirflowFailException=FailWithoutRetry)
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("DISTREP_COMMAND", str(Path(sys.executable).with_name("distrep")))
    monkeypatch.setenv("DISTREP_FOLDER", str(tmp_path))
    shutil.copytree(ROOT / "jobs", tmp_path / "jobs")
    runpy.run_path(str(ROOT / "deploy/airflow/distrep_nightly.py"))
    return lambda date: tasks[0](SimpleNamespace(logical_date=date))


def test_the_airflow_task_publishes_as_of_its_date_and_does_not_retry_bad_input(
    airflow_task, tmp_path
):
    date = datetime(2020, 10, 1, tzinfo=UTC)
    with pytest.raises(FailWithoutRetry, match="input"):
        airflow_task(date)
    write_log(tmp_path / "data")
    airflow_task(date)
    assert Run.latest(Folder.at(str(tmp_path / "out/nightly"))).time.as_of == date


def unit(name):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(ROOT / "deploy/systemd" / name)
    return parser


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
def test_the_timer_fires_every_day_of_a_year_whatever_the_clocks_do(zone):
    calendar = unit("distrep.timer")["Timer"]["OnCalendar"]
    shown = subprocess.check_output(
        ["systemd-analyze", "calendar", "--iterations=365", "--base-time=2027-01-01", calendar],
        env=os.environ | {"TZ": zone},
        text=True,
    )
    days = re.findall(r"\(in UTC\): \w+ (\S+)", shown)
    assert days == list(pd.date_range(days[0], periods=365).strftime("%Y-%m-%d"))


def test_no_number_of_manual_starts_blocks_the_timer():
    assert unit("distrep.service")["Unit"]["StartLimitIntervalSec"] == "0"
