import pyarrow as pa
import pytest
from click.testing import CliRunner

import distrep
from distrep.cli.main import main
from distrep.errors import InputError, ResultRejected
from distrep.runtime.storage import Folder
from tests.runtime.jobs import files_in
from tests.runtime.ranking import flags_of


def ordered(items, raters=5):
    """A log that ranks the items in the order given."""
    rows = [
        {"user": user, "item": item, "rating": 100.0 - place, "time": 1_500_000_000}
        for user in range(raters)
        for place, item in enumerate(items)
    ]
    return {"ratings": pa.Table.from_pylist(rows), "scale": "0:100"}


def test_an_input_that_shrank_too_far_is_not_published(tmp_path):
    distrep.rank(**ordered("ab", raters=10), out=tmp_path, max_shrink=0)
    before = files_in(Folder.at(str(tmp_path)))
    with pytest.raises(ResultRejected, match=r"shrank by 30\.0%, from 20 ratings .* to 14"):
        distrep.rank(**ordered("ab", raters=7), out=tmp_path, max_shrink=0.29)
    after = files_in(Folder.at(str(tmp_path)))
    assert {name: after[name] for name in after if not name.startswith("rejected/")} == before
    (page,) = (path.read_text() for path in tmp_path.glob("rejected/*/report.html"))
    assert page.index("was not published") < page.index("shrank by") < page.index("What is on top")
    distrep.rank(**ordered("ab", raters=7), out=tmp_path, max_shrink=0.3)
    assert "was not published" not in (tmp_path / "latest/report.html").read_text()


def test_a_backfill_is_not_compared_with_a_later_run(tmp_path):
    distrep.rank(**ordered("ab", raters=10), out=tmp_path)
    distrep.rank(**ordered("ab", raters=5), out=tmp_path, max_shrink=0, as_of="2020-01-01")
    with pytest.raises(ResultRejected, match="from 10 ratings"):
        distrep.rank(**ordered("ab", raters=4), out=tmp_path, max_shrink=0, as_of="2020-02-01")


def test_a_top_that_churned_is_not_published(tmp_path):
    gate = {"out": tmp_path, "churn_top": 4, "max_churn": 0.25}
    distrep.rank(**ordered("abcdefg"), **gate)
    with pytest.raises(ResultRejected, match="2 of the first 4 items"):
        distrep.rank(**ordered("abefcdg"), **gate)
    distrep.rank(**ordered("cbagdef"), **gate)


def test_the_dr_gate_judges_the_reputations_that_are_published(log, expected, tmp_path):
    (pair,) = expected.summary.attributes["gender"].pairs
    bound = abs(pair.before.dr) / 2
    assert abs(pair.after.dr) < bound
    distrep.rank(**log, max_dr=bound)
    raw = {name: value for name, value in log.items() if name != "harmonize"}
    gated = raw | {"attribute": "gender", "max_dr": bound, "out": tmp_path / "out"}
    ran = CliRunner().invoke(main, flags_of(gated))
    assert ran.exit_code == 3
    assert "DR between F and M of gender" in ran.stderr
    assert Folder.at(str(tmp_path / "out")).names() == ["rejected"]


def test_a_dr_gate_with_nothing_to_compare_does_not_pass(log):
    with pytest.raises(InputError, match="--attribute"):
        distrep.rank(log["ratings"], max_dr=1)
    with pytest.raises(ResultRejected, match="cannot be checked"):
        distrep.rank(
            log["ratings"], users=log["users"], attribute="gender", min_class_size=5000, max_dr=1
        )
