import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from distrep.cli.main import main
from distrep.commands.registry import COMMANDS


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{user},{user % 4},{user * 7 % 9 - 4},{'FM'[user % 2]}" for user in range(40)]
    (tmp_path / "log.csv").write_text("\n".join(["user,item,rating,gender", *rows]))
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


def summary_in(folder):
    return json.loads((folder / "latest/summary.json").read_text())


def test_the_demo_finds_a_gap_and_closes_it(run, tmp_path):
    result = run("demo")
    assert result.exit_code == 0
    assert "Top items" in result.stdout
    assert "report.html" in result.stdout
    pairs = summary_in(tmp_path / "distrep-demo")["attributes"]["age"]["pairs"]
    assert pairs[0]["before"]["p_adjusted"] < 0.001
    assert min(pair["after"]["p"] for pair in pairs) > 0.5


@pytest.mark.parametrize("command", ["suspects", "explain --item 1"])
def test_one_job_file_serves_every_command(run, tmp_path, command):
    job = 'ratings = "log.csv"\nout = "out"\nmethod = "li"\nmax-churn = 0.3\nkeep = 1\n'
    (tmp_path / "job.toml").write_text(job)
    assert run("rank", "--config", "job.toml").exit_code == 0
    ranking = summary_in(tmp_path / "out")
    assert run(*command.split(), "--config", "job.toml").exit_code == 0
    assert summary_in(tmp_path / "out") == ranking
    (tmp_path / "job.toml").write_text(job + "max-churns = 0.3\n")
    assert run(*command.split(), "--config", "job.toml").exit_code == 2


@pytest.mark.parametrize(
    ("words", "items"), [("--wide t.csv", 3), ("t.csv --wide", 3), ("--wide items t.csv", 2)]
)
def test_wide_may_stand_alone(run, tmp_path, words, items):
    (tmp_path / "t.csv").write_text("id,Pie,pie,Tart\nann,1,2,3\nbob,3,4,5\n")
    result = run("rank", "--out", "out", *words.split())
    assert summary_in(tmp_path / "out")["input"]["items"] == items
    assert ("differ only in case" in result.stdout) == (items == 3)


def test_flags_override_a_job_file(run, tmp_path):
    job = 'ratings = ["log.csv"]\nout = "out"\nlambda = 0.2\nmin_class_size = 3\nmethod = "li"\n'
    (tmp_path / "job.toml").write_text(job)
    result = run("rank", "--config", "job.toml", "--min-class-size", "5", "--scale", "-5:5")
    assert result.exit_code == 0
    summary = summary_in(tmp_path / "out")
    settings = summary["run"]["settings"]
    assert (summary["method"], settings["min_class_size"]) == ("li", 5)
    assert summary["input"]["scale"] == [-5, 5]
    assert pd.read_parquet(tmp_path / "out/latest/users.parquet")["user"].dtype == "int64"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("log.csv --lambda 0", "--lambda cannot be '0'"),
        ("log.csv --lambda nan", "--lambda cannot be 'nan'"),
        ("log.csv --scale 5", "LO:HI"),
        ("log.csv --scale 5:1", "low end"),
        ("log.csv --bins age", "NAME=18,25,35"),
        ("log.csv --bins age=30,20", "rising order"),
        ("log.csv --method best", "'weighted', 'li'"),
        ("log.csv --memory lots", "--memory"),
        ("log.csv --attribute height", "height"),
        ("log.csv --harmonize gender --min-class-size 30", "--min-class-size"),
        ("log.csv --config absent.toml", "absent.toml"),
        ("log.csv --config log.csv", "cannot be read"),
        ("log.csv --config typo.toml", "Did you mean 'harmonize'"),
        ("log.csv --exclude-users=", "--exclude-users is empty"),
        ("log.csv --harmonize=", "--harmonize is empty"),
        ("log.csv --exclude-users a.txt --exclude-users b.txt", "takes one value"),
        ("log.csv --harmonize gender --harmonize age", "as a+b"),
        ("log.csv --attribute User --min-class-size 1", "column of user ids"),
        ("log.csv --scale -1e200:1e200", "Rescale"),
        ("absent.csv", "absent.csv"),
        ("", "ratings"),
    ],
)
def test_a_mistake_is_explained_and_publishes_nothing(run, tmp_path, words, said):
    (tmp_path / "typo.toml").write_text('harmonise = "gender"')
    result = run("rank", *words.split(), "--out", "out")
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("out", ["out", "."])
def test_an_output_inside_the_input_is_not_read_by_the_next_run(run, out):
    for _ in range(2):
        assert "Used 40 of 40 rows" in run("rank", ".", "--out", out).stdout


def test_a_job_needs_somewhere_to_publish(run):
    result = run("rank", "log.csv")
    assert result.exit_code == 2
    assert "--out" in result.stderr


def test_a_dry_run_prints_the_plan_and_leaves_nothing(run, tmp_path):
    result = run("rank", "log.csv", "--out", "out", "--dry-run")
    assert result.exit_code == 0
    assert "scratch space" in result.stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("words", ["--log-format json", "--config job.toml"])
def test_a_mistake_in_the_settings_is_logged_as_json(run, tmp_path, words):
    (tmp_path / "job.toml").write_text('log-format = "json"')
    result = run("rank", "log.csv", "--lambda", "3", *words.split())
    assert json.loads(result.stderr)["exit_code"] == result.exit_code == 2


def test_a_way_to_harmonize_nothing_is_pointed_out(run):
    result = run("rank", "log.csv", "--harmonize-by", "moments", "--dry-run")
    assert "no effect without --harmonize" in result.stderr


def test_a_title_that_the_terminal_cannot_encode_is_escaped(run, tmp_path):
    (tmp_path / "titles.csv").write_text("item,title\n0,Amélie 映画\n", "utf-8")
    words = ["rank", "log.csv", "--items=titles.csv", "--encoding=utf-8", "--out=out"]
    result = CliRunner(charset="latin-1").invoke(main, words, catch_exceptions=False)
    assert r"Amélie \u6620\u753b" in result.stdout


def test_a_published_run_succeeds_though_nobody_reads_the_result(run):
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-m", "distrep", "rank", "log.csv", "--out=out"]
    done = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert done.returncode == 0
    assert "Error" not in done.stderr


def test_titles_cannot_style_the_terminal(run, tmp_path):
    (tmp_path / "titles.csv").write_text("item,title\n0,[bold]x[/]\n1,a\x1b[2Jb\n")
    shown = run("rank", "log.csv", "--items", "titles.csv", "--out", "out").stdout
    assert "[bold]x[/]" in shown
    assert r"a\x1b[2Jb" in shown


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-m", "distrep", *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "pyarrow", "dask", "numba", "pandas"}


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_only_a_text_log_quotes_the_data(run, tmp_path, log_format):
    (tmp_path / "bad.csv").write_text("user,item,rating\nann,1,3\nbob,1,4\ncyd,1,secret-word\n")
    result = run("rank", "bad.csv", "--out=out", f"--log-format={log_format}")
    assert result.exit_code == 2
    assert ("secret-word" in result.stderr) == (log_format == "text")
    assert ("what is masked" in result.stderr) == (log_format == "json")


def test_erase_removes_a_user_from_a_published_run(run, tmp_path):
    (tmp_path / "gone.txt").write_text("7\n")
    run("rank", "log.csv", "--out=out")
    assert run("erase", "out", "--exclude-users=gone.txt").exit_code == 0
    left = pd.read_parquet(tmp_path / "out/latest/users.parquet")["user"]
    assert set(left) == set(range(40)) - {7}


def test_files_not_read_and_ids_not_found_are_told(run, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "log.csv").rename(tmp_path / "logs/log.csv")
    (tmp_path / "logs/README.md").write_text("# Notes")
    (tmp_path / "gone.txt").write_text("7\n8\n999\n")
    shown = run("rank", "logs", "--exclude-users=gone.txt", "--out=out").stdout
    for text in (shown, (tmp_path / "out/latest/report.html").read_text("utf-8")):
        assert "README.md" in text
        assert "2 of 3" in text


def test_two_mistakes_take_a_line_each(run):
    said = run("rank", "log.csv", "--out=out", "--lambda=0", "--prior=-1").stderr
    assert len(said.splitlines()) == 2
