"""A terminal shows a part of what the page says, in the same words."""

import io
import re

from rich.console import Console

from distrep.report import terminal
from distrep.report.findings import Finding
from distrep.report.layout import Answer, Body, Cell, Chart, Panel, Section, Table, Topic
from tests.report.samples import text_of
from tests.report.sentences import COMMANDS, render


def shown(body, width=2000):
    console = Console(file=io.StringIO(), width=width)
    terminal.show(body, console)
    return console.file.getvalue()


def with_panels(*panels):
    return Body("Test", {}, [Section("Section", [Topic("Topic", "Lead.", panels)])])


def test_every_figure_and_word_on_the_terminal_is_on_the_page(run_of, command):
    def words(text):
        return set(re.findall(r"\w+(?:[.,]\d+)*", text))

    summary = run_of(command).summary
    text = re.sub(r"The report has \S+ more\.", "", shown(COMMANDS[command][0].body(summary)))
    assert words(text) <= words(text_of(render(summary)))


def test_only_the_first_rows_of_brief_panels_are_shown_and_no_chart_is_drawn():
    table = Table(["Name", "Size"], [["a", Cell("1", "was 2")], ["b", "3"], ["c", "4"]])
    panels = Panel("", table, "A note.", brief=1), Panel("Long", table), Panel("", Chart(None))
    text = " ".join(re.findall(r"[^\s─]+", shown(with_panels(*panels))))
    assert text == "Topic Name Size a 1 (was 2) The report has 2 more. A note."


def test_a_narrow_terminal_cuts_no_figure():
    table = Table(["Name", "Size"], [["a" * 30, "123456789012"]])
    assert re.sub(r"\D", "", shown(with_panels(Panel("", table, brief=1)), 20)) == "123456789012"


def test_a_sentence_is_whole_and_said_once():
    findings = [
        Finding("It could not be told.", "Hidden.", open=True),
        Finding("It rose.", "By 2.", brief=True),
        Finding("The screen was off,", "so nobody looked."),
    ]
    answers = [Answer("Did it rise?", "It rose."), Answer("Why?", "Not known.", "unknown")]
    assert shown(Body("Test", {}, [], answers, findings=findings)).splitlines() == [
        "It rose. By 2.",
        "Why? Not known.",
        "",
        "The screen was off, so nobody looked.",
        "It could not be told.",
    ]
