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
WALK_THROUGH = ROOT / "docs/nightly.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(page.read_text("utf-8")) if kind == language]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("distrep ")]


def run_commands(page):
    for words in commands(page):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, f"distrep {shlex.join(words)}\n{result.output}"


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
    choices |= dict.fromkeys(["income", "estimate", "debt"], range(1000))
    users = pd.DataFrame({name: random.choice(values, people) for name, values in choices.items()})
    users.insert(0, "user", range(people))
    Path("data/ratings").mkdir(parents=True)
    for table, names in (
        (ratings, ["ratings", "data/ratings/part"]),
        (ratings.rename(columns={"rating": "label"}), ["labels"]),
        (users, ["users", "data/users", "cases", "loans"]),
    ):
        for name in names:
            table.to_parquet(f"{name}.parquet")
            if "/" not in name:
                table.to_csv(f"{name}.csv", index=False)
    votes = ratings.assign(left=ratings["item"], right=20 + ratings["rating"])
    votes.assign(winner=random.choice(["left", "right"], 4000)).to_csv("votes.csv", index=False)
    variants = {"item": range(20), "title": "A title", "product": [0, 0, 2, 2] + [None] * 16}
    pd.DataFrame(variants).to_csv("items.csv", index=False)
    shutil.copytree(ROOT / "jobs", "jobs")


@each([page for page in PAGES if commands(page) and page != WALK_THROUGH])
@pytest.mark.usefixtures("example_files")
def test_the_commands_run(page):
    run_commands(page)


@pytest.mark.parametrize("as_told", [False, True])
def test_the_walk_through_runs_from_exports_with_deletions_and_variants(
    tmp_path, monkeypatch, as_told
):
    """With the job file as it is, and with all but the table of users uncommented."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    user, product = np.divmod(random.choice(400 * 20, 4000, replace=False), 20)
    log = pd.DataFrame(
        {"user": user, "item": [f"p{n}-{random.choice(['S', 'L'])}" for n in product]}
    )
    log["rating"], log["time"] = (
        random.integers(1, 6, 4000),
        pd.date_range("2025", periods=4000, freq="h"),
    )
    deleted = log[:40].assign(rating=None, time=log.time.max())
    Path("data/ratings").mkdir(parents=True)
    for night, export in enumerate([log[:2000], log[1500:], deleted]):
        export.to_csv(f"data/ratings/{night}.csv", index=False)
    items = pd.DataFrame({"item": log["item"].unique(), "title": "A shirt"})
    items.assign(product=items["item"].str[:-2]).to_csv("items.csv", index=False)
    shutil.copytree(ROOT / "jobs", "jobs")
    Path("erased.txt").write_text("17\n")
    if as_told:
        job, keys = Path("jobs/nightly.toml"), "items|merge-by|min-r|exclude|cleared|confirmed"
        job.write_text(re.sub(f"(?m)^# (?={keys})", "", job.read_text()))
        for name in ("removed.csv", "cleared.txt", "confirmed.txt"):
            Path(name).touch()

    run_commands(WALK_THROUGH)
    left = log[40:].query("user != 17") if as_told else log[40:]
    expected = left.groupby(left["item"].str[:-2] if as_told else "item").rating.mean()
    ranked = pd.read_parquet("out/nightly/latest/items.parquet").set_index("item")
    assert ranked["mean"].to_dict() == pytest.approx(expected.to_dict())
    tables = [pd.read_parquet(path) for path in Path().glob("**/runs/*/users.parquet")]
    assert [17 in set(table.user) for table in tables] == [False] * 3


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
