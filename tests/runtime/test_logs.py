import json
import logging
import os
import sys
from contextlib import suppress

import numba
import pytest
from click.testing import CliRunner

from distrep.cli.logs import reporting
from distrep.cli.main import main
from distrep.runtime.settings import RunSettings
from tests.runtime.jobs import empty_job
from tests.runtime.processes import started
from tests.runtime.ranking import USER_PREFIX, flags_of


def json_log(options):
    ran = CliRunner().invoke(main, flags_of(options | {"log_format": "json"}))
    assert USER_PREFIX not in ran.stderr
    return ran.exit_code, [json.loads(line) for line in ran.stderr.splitlines()]


def test_a_json_log_tells_the_stages_and_the_outcome(log, tmp_path):
    code, lines = json_log(log | {"out": tmp_path})
    assert code == 0
    assert {"read", "build", "write"} <= {line.get("stage") for line in lines}
    assert lines[-1]["event"] == "published"
    assert (lines[-1]["rows"], lines[-1]["run"]) == (20_000, os.listdir(tmp_path / "runs")[0])


def test_a_json_log_of_bad_input_names_no_user(log, tmp_path):
    (tmp_path / "users.csv").write_text(f"user,gender\n{USER_PREFIX}x,F\n")
    (tmp_path / "log.csv").write_text(
        f"user,item,rating\n{USER_PREFIX}1,a,4\n{USER_PREFIX}2,b,bad\n"
    )
    for fault, words in [
        ({"users": tmp_path / "users.csv"}, "No rater"),
        ({"ratings": str(tmp_path / "log.csv")}, "invalid"),
    ]:
        code, lines = json_log(log | fault | {"out": tmp_path / "out"})
        assert code == lines[-1]["exit_code"] == 2
        assert words in lines[-1]["message"]
        assert not (tmp_path / "out").exists()


def test_a_crash_is_one_json_line_without_the_message(capsys):
    message = f"{USER_PREFIX}7"
    with pytest.raises(SystemExit, match="1"), reporting(RunSettings(log_format="json")):
        raise KeyError(message)
    errors = capsys.readouterr().err
    assert json.loads(errors)["error"] == "KeyError"
    assert message not in errors


def test_a_text_log_holds_no_secret_and_no_control_character(capsys):
    with reporting(RunSettings()):
        logging.getLogger("distrep.test").info("Read %s", "s3://key:secret@bucket/\x1b[2J")
    assert capsys.readouterr().err.endswith(" INFO Read s3://***@bucket/\\x1b[2J\n")


def test_a_mistyped_storage_option_is_not_echoed():
    ran = CliRunner().invoke(main, ["rank", "log", "--storage-options", "secret:hunter2"])
    assert ran.exit_code == 2
    assert "hunter2" not in ran.output


def test_compiling_is_announced_once_and_only_when_it_happens(caplog):
    kernels = [numba.njit(lambda: 1), numba.njit(lambda: 2)]
    with caplog.at_level(logging.INFO, "distrep"):
        for notices in (1, 0):
            caplog.clear()
            with empty_job() as job:
                job.runner.run("call", kernels)
            assert caplog.text.count("Compiling kernels") == notices


@pytest.mark.skipif(sys.platform != "linux", reason="reads a pseudo-terminal as Linux ends it")
def test_a_terminal_gets_bars_and_its_cursor_back(log, tmp_path):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "distrep", *flags_of(log | {"out": tmp_path})]
    with started(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as file, suppress(OSError):
            while chunk := file.read(4096):
                shown += chunk
        assert process.wait(300) == 0
    assert "━".encode() in shown
    assert b" INFO " not in shown
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l")


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating\n,{0}1,4\n{0}2,a,3\n",
        "user,item,rating\n17,4,{0}1\n18,4,3\n",
        "user,item,rating\n{0}1,a,4,{0}2,x\n{0}3,a,3\n",
        'user,item,rating\n"{0}1,a,4\n{0}3,a,3\n',
        "user,item,rating,time\n1,a,4,{0}1\n2,a,4,{0}2\n",
        "user,{0}1,{0}2\n{0}3,4,5\n",
        "{{'user': '{0}1', 'item': 1, 'rating': 4}}\n",
        "{0}1:\n{0}2,3,2005-09-06\n",
    ],
)
def test_a_json_log_holds_no_id_wherever_bad_input_has_it(tmp_path, text):
    (folder := tmp_path / f"log/owner={USER_PREFIX}9").mkdir(parents=True)
    (folder / "part").write_text(text.format(USER_PREFIX))
    as_of = {"as_of": "2030-01-01"} if "time" in text else {}
    code, lines = json_log({"ratings": str(tmp_path / "log"), "out": tmp_path / "out", **as_of})
    assert code == lines[-1]["exit_code"] == 2
