"""The manual's examples run, its links lead somewhere, and the flags that it names exist."""

import re
import shlex
import shutil
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from distrep.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(page.read_text("utf-8")) if kind == language]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("distrep ")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """The working folder holds a small file under each name that an example reads."""
    monkeypatch.chdir(tmp_path)
    random, people = np.random.default_rng(0), 400
    ratings = pd.DataFrame(
        random.integers([0, 0, 1], [people, 20, 6], (4000, 3)), columns=["user", "item", "rating"]
    )
    choices = {"gender": ["F", "M"], "sex": ["F", "M"], "race": ["a", "b"], "age": range(18, 80)}
    choices |= dict.fromkeys(["hired", "suitable", "approved", "repaid"], (0, 1))
    choices |= dict.fromkeys(["income", "debt"], range(1000))
    users = pd.DataFrame({name: random.choice(values, people) for name, values in choices.items()})
    users.insert(0, "user", range(people))
    Path("data/ratings").mkdir(parents=True)
    for table, names in (
        (ratings, ["ratings", "data/ratings/part"]),
        (users, ["users", "data/users", "cases", "loans"]),
    ):
        for name in names:
            table.to_parquet(f"{name}.parquet")
            if "/" not in name:
                table.to_csv(f"{name}.csv", index=False)
    shutil.copytree(ROOT / "jobs", "jobs")


@each([page for page in PAGES if commands(page)])
@pytest.mark.usefixtures("example_files")
def test_the_commands_run(page):
    for words in commands(page):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, f"distrep {shlex.join(words)}\n{result.output}"


@each([page for page in PAGES if blocks(page, "python")])
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("".join(blocks(page, "python")), page.name, "exec"), {"__name__": "example"})


@each(PAGES)
def test_the_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@each([*PAGES, *sorted((ROOT / "jobs").glob("*.toml"))])
def test_the_flags_exist(page):
    context = click.Context(main)
    known = {"--help", "--version"}
    for name in main.list_commands(context):
        known.update(*(param.opts for param in main.get_command(context, name).params))
    if page.suffix == ".md":  # The manual also tells how to run the benchmarks.
        for script in (ROOT / "benchmarks").glob("*.py"):
            known.update(re.findall(r'"(--[a-z-]+)"', script.read_text("utf-8")))
    text = "\n".join([prose(page), *map(" ".join, commands(page))])
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)) - known == set()
