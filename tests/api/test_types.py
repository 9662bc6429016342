"""What a type checker, an editor and a notebook see of the public functions."""

import inspect
import pickle
import re
import subprocess
import sys

import pytest
from pydantic import BaseModel, PositiveInt

import distrep
from distrep.commands.registry import COMMANDS
from distrep.options import Settings, option
from tools import generate

PREAMBLE = """
from datetime import date, timedelta
from pathlib import Path
from typing import assert_type

import pandas as pd

import distrep
from distrep.results import AuditSummary
from distrep.results import Explanation
from distrep.results import Plan
from distrep.results import RankResult

frame, maybe, names = pd.DataFrame(), bool(), [str()]
"""
ACCEPTED = """
distrep.rank("log.csv").items
assert_type(distrep.rank([Path("a"), "b"], out=Path("out"), dry_run=False), RankResult)
assert_type(distrep.rank(frame, dry_run=True), Plan)
assert_type(distrep.rank(frame, dry_run=maybe), RankResult | Plan)
assert_type(distrep.audit(frame, prediction="p", attribute="a", positive=1).summary, AuditSummary)
assert_type(distrep.explain(distrep.demo(), item=7), Explanation)
distrep.rank(frame, attribute="a", bins="age=30,50", scale="1:5", memory="4GB", lambda_=1)
distrep.rank(frame, attribute=names, bins={"age": [30, 50]}, scale=(1, 5), memory=4_000_000_000)
distrep.rank(frame, bins={"age": 20}, exclude_users={1, 2}, users=frame, harmonize=None)
distrep.rank(frame, as_of=date.today(), deadline=timedelta(hours=2), worker_timeout="2m")
distrep.rank(frame, as_of="2025-01-01", storage_options={"anon": True}, header="a,b,c")
distrep.attack(frame, size=0.3, method="li").outcomes
distrep.attack(frame, size=[0.1, 0.3], method=["li", "robust"])
distrep.complete(frame, train=["a", "b"], label="y", attribute="a")
"""
REJECTED = """
distrep.rank(frame, harmonise="age")
distrep.rank(frame, harmonise="age", dry_run=True)
distrep.rank(frame, harmonize_by="medians")
distrep.rank(frame, min_class_size=[3])
distrep.rank(frame, dry_run=True).items
distrep.rank(frame).itmes
distrep.audit(frame, harmonize="age")
distrep.explain("out", iten=7)
distrep.rnak(frame)
"""


@pytest.mark.parametrize("name", ["distrep/api.pyi", "distrep/results.py", "docs/options.md"])
def test_a_generated_file_is_fresh(name):
    path = generate.ROOT / name
    assert path.read_text("utf-8") == generate.generated_files()[path], "Run tools/generate.py"


def test_mypy_takes_the_documented_forms_and_rejects_mistakes(tmp_path):
    lines = (PREAMBLE + ACCEPTED + REJECTED).splitlines()
    program = tmp_path / "program.py"
    program.write_text("\n".join(lines))
    words = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(program)]
    said = subprocess.run(words, cwd=generate.ROOT, capture_output=True, text=True).stdout
    faulted = {lines[int(k) - 1] for k in re.findall(r"program\.py:(\d+): error", said)}
    assert faulted == set(REJECTED.strip().splitlines()), said


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_every_option_of_the_command(command):
    function = getattr(distrep, command)
    fields = COMMANDS[command].settings().model_fields
    assert inspect.signature(function).parameters.keys() - {"client"} == fields.keys()
    for name, field in fields.items():
        assert f"{name}: {field.description}" in function.__doc__


@pytest.mark.parametrize("command", COMMANDS)
def test_a_function_promises_what_its_command_returns(command):
    run = COMMANDS[command].function()
    promised = inspect.signature(getattr(distrep, command)).return_annotation
    assert eval(promised, {"results": distrep.results}) == inspect.signature(run).return_annotation


def test_a_new_kind_of_option_gets_a_type_and_a_heading():
    class Added(Settings):
        heading = "Added"
        sizes: list[PositiveInt] = option([], "Sizes.")
        odd: complex = option(0j, "A kind that the generator does not know.")

    class Command(Added):
        own: bool = option(False, "A flag.")

    types = {name: generate.keyword_type(Command, name) for name in Command.model_fields}
    assert types == {"sizes": "Sequence[int] | None", "odd": "Any", "own": "bool | None"}
    assert Command.headings() == {"sizes": "Added", "odd": "Added", "own": "Options"}


def test_every_part_of_a_summary_is_in_distrep_results():
    exported = dict(inspect.getmembers(distrep.results, inspect.isclass))
    assert "RankSummary" in exported
    for kind in exported.values():
        if issubclass(kind, BaseModel):
            assert kind.model_json_schema().get("$defs", {}).keys() <= exported.keys()


def test_a_misspelt_keyword_is_explained_when_it_runs():
    with pytest.raises(distrep.InputError, match="Did you mean 'harmonize'"):
        distrep.rank("log.csv", harmonise="age")


def test_a_function_is_called_and_pickled_like_any_other():
    assert pickle.loads(pickle.dumps(distrep.rank)) is distrep.rank
    with pytest.raises(distrep.InputError, match=r"absent\.csv"):
        distrep.rank(ratings="absent.csv")
    with pytest.raises(TypeError, match="too many positional"):
        distrep.rank("log.csv", "users.csv")
    with pytest.raises(TypeError, match="multiple values"):
        distrep.rank("log.csv", ratings="other.csv")


def test_importing_the_package_loads_no_library():
    script = "import sys, distrep; print(*{'pydantic', 'numpy', 'click'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
