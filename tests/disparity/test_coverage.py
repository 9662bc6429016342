"""A users table that has lost its rows stops the run."""

import pandas as pd
import pytest
from click.testing import CliRunner

from distrep.cli.main import main
from distrep.errors import InputError, ResultRejected
from tests.disparity import logs

LOG = logs.generate({"a": 200, "b": 200})
USERS = LOG[["user", "kind"]].drop_duplicates().sample(frac=1, random_state=0)
RATINGS = LOG.drop(columns="kind")


def test_coverage_is_printed_and_a_cut_table_exits_with_3(tmp_path):
    RATINGS.to_csv(tmp_path / "ratings.csv", index=False)

    def run(rows, *more):
        USERS[:rows].to_csv(tmp_path / "users.csv", index=False)
        files = [
            tmp_path / "ratings.csv",
            "--users",
            tmp_path / "users.csv",
            "--out",
            tmp_path / "o",
        ]
        return CliRunner().invoke(main, ["rank", *map(str, files), "--harmonize", "kind", *more])

    assert "kind 95.0%" in run(380).stdout
    current = (tmp_path / "o/latest.json").read_text()
    cut = run(240)
    assert cut.exit_code == 3
    assert "fell from 380 (95.0%) in the last run to 240 (60.0%)" in cut.stderr
    assert (tmp_path / "o/latest.json").read_text() == current
    assert run(240, "--max-coverage-fall", "1").exit_code == 0
    assert '"coverage": 0.6' in (tmp_path / "o/latest/summary.json").read_text()


def test_an_attribute_that_is_only_measured_is_watched_too(tmp_path):
    logs.rank(RATINGS, users=USERS, attribute="kind", out=tmp_path)
    emptied = USERS.assign(kind=USERS.kind.where(USERS.kind == "a"))
    with pytest.raises(ResultRejected, match="--max-coverage-fall"):
        logs.rank(RATINGS, users=emptied, attribute="Kind", out=tmp_path)


@pytest.mark.parametrize(
    "tonight",
    [
        pd.concat([RATINGS, RATINGS.assign(user=RATINGS.user + 1000)]),
        RATINGS[RATINGS.user % 3 == 0],
    ],
    ids=["new accounts with no profile", "a shorter log"],
)
def test_an_intact_table_passes(tmp_path, tonight):
    logs.rank(RATINGS, users=USERS, harmonize="kind", out=tmp_path)
    result = logs.rank(tonight, users=USERS, harmonize="kind", out=tmp_path)
    assert (
        result.summary.attributes["kind"].coverage == tonight.user.drop_duplicates().lt(1000).mean()
    )


def test_too_few_known_raters_stop_even_a_first_run():
    few = USERS.groupby("kind").head(12)
    with pytest.raises(ResultRejected, match=r"only 24 raters \(6.0%\).*--min-coverage 0"):
        logs.rank(RATINGS, users=few, harmonize="kind")
    assert logs.rank(RATINGS, users=few, harmonize="kind", min_coverage=0).summary.harmonization
    with pytest.raises(InputError, match="known for 8 of 400 raters"):
        logs.rank(RATINGS, users=few[:8], harmonize="kind")
