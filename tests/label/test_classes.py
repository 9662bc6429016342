"""Whose labels are overruled, what harmonizing changes, and what stays private."""

import json

import pandas as pd
import pytest

import distrep
from tests.label.crowds import divided
from tests.report.sentences import findings


def test_overruled_shares_are_those_of_the_labels():
    labels, users = divided(each=6)
    result = distrep.label(labels, users=users, harmonize="team")
    rows = labels.merge(users).merge(result.items, on="item", suffixes=("", "_published"))
    votes = rows.groupby(["item", "label"]).user.transform("size")
    is_most = votes == votes.groupby(rows.item).transform("max")
    tied = (is_most / votes).groupby(rows.item).transform("sum")
    for one in result.summary.attributes["team"].overruled:
        own = rows.team == one.name
        assert one.share == pytest.approx((rows.label != rows.label_raw)[own].mean())
        assert one.after == pytest.approx((rows.label != rows.label_published)[own].mean())
        assert one.by_majority == pytest.approx(1 - (is_most / tied)[own].mean())
        assert one.interval[0] < one.share < one.interval[1]
    moved = result.items.label != result.items.label_raw
    assert result.summary.consensus.moved_by_harmonization == moved.sum() > 0


def test_the_gap_in_reputation_is_measured_and_harmonized_away():
    labels, users = divided(each=6)
    result = distrep.label(labels, users=users, harmonize="team", harmonize_by="moments")
    means = distrep.label(labels).users.merge(users).groupby("team").reputation.mean()
    [pair] = result.summary.attributes["team"].pairs
    assert pair.before.dr == pytest.approx(means["few"] - means["many"])
    assert pair.after.dr == pytest.approx(0, abs=1e-9)
    with pytest.raises(distrep.ResultRejected, match="DR between few and many"):
        distrep.label(labels, users=users, attribute="team", max_dr=abs(pair.before.dr) / 2)


def test_the_items_that_divide_the_classes_are_found():
    labels, users = divided()
    summary = distrep.label(labels.merge(users), attribute="team").summary
    found = summary.attributes["team"]
    assert (found.searched, found.divisive_count) == (300, 60)
    assert [one.item for one in found.divisive] == sorted(map(str, range(60)))[:10]
    first = found.divisive[0]
    assert (first.name, first.label, first.others_label) == ("few", "dog", "cat")
    assert (first.difference, first.p_adjusted < 1e-4) == (1, True)
    assert "labels of raters in “few” are overruled" in findings(summary)[0]


def test_a_class_under_the_minimum_is_in_no_figure_and_cannot_be_subtracted():
    labels, users = divided()
    users.loc[39, "team"] = "Lilliput"
    result = distrep.label(labels, users=users, attribute="team")
    published = (
        json.dumps(result.stored_summary())
        + result.folder.read("report.html").to_pybytes().decode()
    )
    assert "Lilliput" not in published
    assert "r39" not in published
    found = result.summary.attributes["team"].overruled
    assert [one.name for one in found] == ["few", "many"]
    exact = 1 - result.users.merge(users).groupby("team").accuracy.mean()
    assert all(0 < abs(one.share - exact[one.name]) < 0.02 for one in found)


def test_no_item_is_compared_on_fewer_raters_than_the_minimum():
    labels, users = divided(each=15)
    found = distrep.label(labels, users=users, attribute="team").summary.attributes["team"]
    assert (found.searched, found.divisive) == (0, [])


def test_harmonizing_hs_brexit_moves_labels_to_what_the_lifted_class_gave(shared_data):
    folder = shared_data / "labels/hs-brexit"
    options = {"users": folder / "users.csv", "harmonize": "group", "min_class_size": 3}
    labels, users = pd.read_csv(folder / "labels.csv.gz"), pd.read_csv(folder / "users.csv")
    lifted = distrep.label(labels).users.merge(users).groupby("group").reputation.mean().idxmin()
    result = distrep.label(folder / "labels.csv.gz", **options)
    moved = result.items.query("label != label_raw").astype({"label": int})
    backed = moved.merge(labels.merge(users[users.group == lifted]), on=["item", "label"])
    assert backed.item.nunique() == len(moved) > 0
    found = result.summary.attributes["group"]
    control, target = found.overruled
    assert control.interval[0] > target.interval[1]
    assert found.divisive_count == 199
