"""What a page holds, for ordinary, degenerate and very wide results."""

import json
import re
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

import distrep
from distrep.commands.rank.report import body
from distrep.report import page as pages
from distrep.report.layout import Answer, Body, Section
from tests.report import samples
from tests.report.samples import HOSTILE_ATTRIBUTE, text_of
from tests.report.sentences import findings, render


def published(run):
    return run.folder.read("report.html").to_pybytes().decode()


def test_the_page_follows_from_the_stored_summary_alone(run_of, command):
    run = run_of(command)
    assert render(run.stored_summary()) == published(run)


def test_findings_open_the_page_and_the_method_closes_it(run_of, command):
    run = run_of(command)
    text = " ".join(text_of(published(run)).split())
    landmarks = [*findings(run.stored_summary()), "What was read", "Versions", "Privacy."]
    positions = [text.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)


def test_no_user_and_no_small_class_is_named(run_of, command):
    run = run_of(command)
    for document in (published(run), json.dumps(run.stored_summary())):
        assert samples.USER_PREFIX not in document
        assert samples.SMALL_CLASS not in document


@pytest.mark.parametrize("command", ["rank", "audit", "complete"])
def test_a_small_pool_gets_no_figure_but_its_size(run_of, command):
    rows = re.findall(r'<tr><th scope="row">\(other\)</th>(.*?)</tr>', published(run_of(command)))
    assert {text_of(row).strip().removeprefix("3 ").strip() for row in rows} == {
        "too few to describe"
    }


def test_the_page_passes_no_judgement(run_of, command):
    assert not re.search(
        r"\b(is|are|was|were) fair\b|compliant|complies|unbiased",
        published(run_of(command)),
        re.IGNORECASE,
    )


def test_an_undefined_rate_is_not_drawn_as_zero():
    table = pa.table(
        {
            HOSTILE_ATTRIBUTE: ["no positives"] * 20 + ["mixed"] * 20,
            "label": [0] * 30 + [1] * 10,
            "prediction": [0, 1] * 20,
        }
    )
    page = published(samples.audit(table))
    chart = re.search(
        "positive cases are predicted positive</figcaption>.*?</svg>", page, re.DOTALL
    )[0]
    assert chart.count("<circle") == 1
    assert ">undefined</tspan>" in chart
    assert "undefined<small>no positive labels</small>" in page
    assert "some rates are undefined for “no positives”" in page


def test_control_characters_are_spelled_out():
    page = published(samples.audit(samples.cases(["bell\x07", "back\u202eward"])))
    assert "bell\\x07" in page
    assert "back\\u202eward" in page
    assert not re.search("[\x07\u202e]", page)


def one_rating():
    return pa.table({"user": [1], "item": [1], "rating": [3], "kind": ["a"]})


def unanimous():
    user = np.arange(40)
    kind = np.where(user % 2, "a", "b")
    return pa.table({"user": user, "item": user % 3, "rating": np.full(40, 4), "kind": kind})


def uniform_cases(**columns):
    return pa.table(
        {HOSTILE_ATTRIBUTE: ["a", "b"] * 20, "prediction": [0] * 40, "label": [1] * 40} | columns
    )


DEGENERATE = {
    "no attribute": (lambda: distrep.rank(one_rating(), scale="1:5"), "ranks first"),
    "one rater": (
        lambda: distrep.rank(one_rating(), scale="1:5", attribute="kind"),
        "nobody could be compared",
    ),
    "unanimous raters": (
        lambda: distrep.rank(unanimous(), scale="1:5", harmonize="kind"),
        "was undefined before",
    ),
    "no label": (lambda: samples.audit(samples.cases(), label=None), "name it with --label"),
    "one class": (lambda: samples.audit(samples.cases(["a"])), "there is no impact ratio"),
    "only small classes": (
        lambda: samples.audit(samples.cases(), min_class_size=5000),
        "there is no impact ratio",
    ),
    "nobody favoured": (lambda: samples.audit(uniform_cases()), "has no favourable outcome"),
    "nothing to copy": (
        lambda: samples.complete(uniform_cases(prediction=[0, 1] * 20)),
        "2 combinations could not be filled",
    ),
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_a_degenerate_run_says_what_it_could_not_tell(case):
    run, sentence = DEGENERATE[case]
    page = published(run())
    assert sentence in text_of(page)
    assert not re.search(r"\b(nan|inf)\b|>None<|No data", page)


@pytest.mark.parametrize("command", ["rank", "audit"])
def test_many_wide_attributes_stay_under_two_megabytes(command):
    classes = [f"{'a long name ' * 30}{k}" for k in range(256)]
    if command == "rank":
        run = distrep.rank(**samples.log(classes, each=10), harmonize=HOSTILE_ATTRIBUTE)
    else:
        run = samples.audit(samples.cases(classes, each=30))
    summary = run.summary
    attribute = summary.attributes[HOSTILE_ATTRIBUTE]
    attributes = summary.attributes | {f"copy {k}": attribute for k in range(11)}
    page = render(summary.model_copy(update={"attributes": attributes}))
    assert len(page.encode()) < 2_000_000
    assert re.search(r"Only 24 of the 25\d classes are drawn", page)
    assert re.search("no room to draw .*copy 10", page)


def test_the_header_counts_one_in_the_singular():
    result = distrep.rank(pa.table({"user": [1], "item": [1], "rating": [3]}), scale="1:5")
    assert list(body(result.summary).figures) == ["rating", "rater", "item"]


def test_answers_open_the_page_and_link_only_to_sections_that_exist(run_of):
    answers = [
        Answer("Was anything attacked?", "Yes: <b>one</b> item.", "alert", "Incidents"),
        Answer("What changed?", "There is no earlier run.", "unknown", "Absent"),
    ]
    sections = [Section("Top", []), Section("Incidents", [])]
    as_of = datetime(2019, 3, 4, tzinfo=UTC)
    laid_out = Body("Ranking", {}, sections, answers, as_of, method={"Caps": "A cap is a weight."})
    page = pages.render(run_of("rank").summary, laid_out)
    cards = re.search('<section id="answers">.*?</section>', page, re.DOTALL)[0]
    assert re.findall('href="(.*?)"', cards) == ["#part-2"]
    assert "Yes: <b>one</b> item." in text_of(cards)
    text = " ".join(text_of(page).split())
    landmarks = ["As of 4 March 2019", "Was anything attacked?", "Caps. A cap is a weight."]
    assert sorted(landmarks, key=text.index) == landmarks


def test_item_ids_that_differ_only_in_case_are_counted_on_the_page(tmp_path):
    log = {"user": ["ann", "bo", "cy"], "item": ["sku1", "SKU1", "sku2"], "rating": [1, 5, 3]}
    distrep.rank(pa.table(log), out=tmp_path)
    text = " ".join(text_of((tmp_path / "latest/report.html").read_text()).split())
    assert "differ only in case 1 " in text
