"""Times in any spelling fall in one order."""

from datetime import UTC, date, datetime, timedelta, timezone
from itertools import cycle

import pyarrow as pa
import pytest

import distrep
from distrep.io.settings import LogSettings
from tests.io.logs import RATINGS, as_text, assert_ranks_as, epoch, means, refusal, write

CUT = sorted(rating.time for rating in RATINGS)[40]
INDIA, NEW_YORK = timezone(timedelta(hours=5.5)), timezone(timedelta(hours=-5))

SPELLINGS = {
    "seconds": epoch,
    "milliseconds": lambda time: epoch(time) * 1000,
    "nanoseconds": lambda time: epoch(time) * 10**9,
    "float seconds": lambda time: time.timestamp(),
    "ISO": lambda time: f"{time:%Y-%m-%dT%H:%M:%S}",
    "ISO with Z": lambda time: f"{time:%Y-%m-%d %H:%M:%S}.000Z",
    "ISO with a zone": lambda time: time.astimezone(INDIA).isoformat(),
    "BigQuery": lambda time: f"{time:%Y-%m-%d %H:%M:%S} UTC",
    "slashes": lambda time: f"{time:%Y/%m/%d %H:%M:%S}",
    "day first": lambda time: f"{time:%d/%m/%Y %H:%M:%S}",
    "month first": lambda time: f"{time.month}/{time.day}/{time:%Y %I:%M:%S %p}",
    "short year": lambda time: f"{time:%d.%m.%y %H:%M:%S}",
    "words": lambda time: f"{time:%B %d, %Y %H:%M:%S}",
    "mail": lambda time: f"{time.astimezone(INDIA):%a, %d %b %Y %H:%M:%S %z}",
    "named zone": lambda time: f"{time.astimezone(NEW_YORK):%d %b %Y %H:%M:%S} EST",
    "JavaScript": lambda time: f"{time.astimezone(INDIA):%a %b %d %Y %T} GMT+0530 (India Time)",
    "compact": lambda time: f"{time:%Y%m%d%H%M%S}",
    "spreadsheet days": lambda time: epoch(time) / 86400 + 25569,
}


def assert_cut_exactly(path):
    """A rating at the very moment counts, so an error of a second or a zone would show."""
    for moment in (CUT, CUT - timedelta(seconds=1)):
        skipped = distrep.rank(path, as_of=moment).summary.input.skipped
        assert skipped["after_as_of"] == sum(rating.time > moment for rating in RATINGS)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_times(tmp_path, spelling):
    path = write(tmp_path / "r.csv", as_text(separator=";", time=SPELLINGS[spelling]))
    assert_ranks_as(path)
    assert_cut_exactly(path)


def test_spellings_may_mix_in_one_column(tmp_path):
    names = cycle(["seconds", "milliseconds", "ISO", "ISO with a zone", "words", "day first"])
    text = as_text(separator=";", time=lambda time: SPELLINGS[next(names)](time))
    assert_ranks_as(path := write(tmp_path / "r.csv", text))
    assert_cut_exactly(path)


def rerated(tmp_path, first, second, other="2,b,3,01/01/2025"):
    text = f"user,item,rating,date\n1,a,1,{first}\n1,a,5,{second}\n{other}\n"
    return write(tmp_path / "dates.csv", text)


def test_an_open_order_is_asked_about_only_if_it_matters(tmp_path):
    assert means(distrep.rank(rerated(tmp_path, "03/04/2025", "03/05/2025")))["a"] == 5
    path = rerated(tmp_path, "03/04/2025", "04/03/2025")
    assert all(word in refusal(path) for word in ("dates.csv", "03/04/2025", "--date-order"))
    assert means(distrep.rank(path, date_order="mdy"))["a"] == 5
    assert means(distrep.rank(path, date_order="dmy"))["a"] == 1


def test_an_open_order_matters_to_as_of(tmp_path):
    path = rerated(tmp_path, "01/02/2025", "03/05/2025")
    assert "--date-order" in refusal(path, as_of="2025-04-01")


def test_the_last_row_may_settle_the_order(tmp_path):
    other = "2,b,3,01/01/2025\n" * 5000 + "3,b,3,25/01/2025"
    assert means(distrep.rank(rerated(tmp_path, "03/04/2025", "04/03/2025", other)))["a"] == 1


def test_both_orders_in_one_file_are_refused(tmp_path):
    assert "--date-order" in refusal(rerated(tmp_path, "25/04/2025", "04/25/2025"))


def test_a_late_change_to_local_dates_is_not_guessed_at(tmp_path):
    other = "2,b,3,2025-01-01\n" * 5000 + "1,a,3,03/04/2025"
    assert "--date-order" in refusal(rerated(tmp_path, "2025-03-20", "2025-03-21", other))


@pytest.mark.parametrize("text", ["soon", "2025-02-30", "10:30", "2025-01-01 10:00 XYZT"])
def test_an_unreadable_time_is_invalid_and_an_empty_one_is_older(tmp_path, text):
    path = rerated(tmp_path, "2020-01-01", "", f"2,b,3,{text}")
    result = distrep.rank(path, max_invalid=0.5)
    assert means(result) == {"a": 1}
    assert result.summary.input.skipped == {"superseded": 1, "unreadable_time": 1}
    assert means(distrep.rank(path, time_column="none")) == {"a": 3, "b": 3}


def test_as_of_needs_real_times(tmp_path):
    untimed = write(tmp_path / "r.csv", "1,a,3\n")
    assert "--time-column" in refusal(untimed, as_of="2025-01-01")
    assert "years" in refusal(rerated(tmp_path, 2019, 2024, ""), as_of="2020-01-01")


@pytest.mark.parametrize(
    "given",
    [
        "2025-03-14",
        "2025-03-14T01:00:00+01:00",
        "2025-03-14 00:00",
        "20250314",
        "14/03/2025",
        "3/14/25",
        "March 14, 2025",
        "1741910400",
        "1741910400000",
        1741910400,
        date(2025, 3, 14),
        datetime(2025, 3, 14),
    ],
)
def test_as_of_in_any_spelling(given):
    assert LogSettings.parse({"as_of": given}).as_of == datetime(2025, 3, 14, tzinfo=UTC)


def test_an_ambiguous_as_of_is_refused():
    for text in ("03/04/2025", "yesterday", "2025"):
        with pytest.raises(distrep.InputError, match="--as-of"):
            LogSettings.parse({"as_of": text})
    assert LogSettings.parse({"as_of": "03/04/2025", "date_order": "dmy"}).as_of.month == 4


@pytest.mark.parametrize("name", ["when", "review_timestamp"])
@pytest.mark.parametrize("spelling", ["ISO", "day first"])
def test_times_under_another_name_are_not_overlooked(tmp_path, name, spelling):
    text = as_text(header=("user", "item", "rating", name), time=SPELLINGS[spelling])
    assert_ranks_as(write(tmp_path / "r.csv", text))


def test_dates_of_other_events_are_not_times(tmp_path):
    text = "user,item,rating,birthday,note\n1,a,1,2001-01-02,seen on 3/4/25\n1,a,5,unknown,\n"
    assert means(distrep.rank(write(tmp_path / "r.csv", text))) == {"a": 3}


@pytest.mark.parametrize("hour", ["90000", "900", "12.5"])
def test_a_time_in_two_columns_is_asked_about(tmp_path, hour):
    path = write(tmp_path / "r.csv", f"user,item,rating,date,time\n1,a,1,2025-01-02,{hour}\n")
    assert "--time-column date" in refusal(path)


def test_a_duration_does_not_beat_a_date(tmp_path):
    path = write(tmp_path / "r.csv", "user,item,rating,time,created_at\n1,a,1,12,2025-01-02\n")
    assert "--time-column created_at" in refusal(path)


def test_a_short_year_that_could_come_first_is_asked_about(tmp_path):
    path = rerated(tmp_path, "20-11-23 16:31", "21-11-22 09:00", "")
    assert "--date-order ymd" in refusal(path)
    assert means(distrep.rank(path, date_order="ymd")) == {"a": 5}
    assert means(distrep.rank(path, date_order="dmy")) == {"a": 1}
    assert means(distrep.rank(path, date_order="ymd", as_of="21-01-02")) == {"a": 1}
    assert means(distrep.rank(rerated(tmp_path, "20-11-23", "21-11-23", ""))) == {"a": 5}


@pytest.mark.parametrize("year", [2009, 2025])
def test_a_log_with_short_years_first(tmp_path, year):
    ratings = [r._replace(time=r.time.replace(year=year)) for r in RATINGS]
    path = write(tmp_path / "r.csv", as_text(ratings, time=lambda time: f"{time:%y/%m/%d %T}"))
    assert "--date-order ymd" in refusal(path)
    assert_ranks_as(path, ratings, date_order="ymd")


@pytest.mark.parametrize("compact", ["20250101", "202501011830", "20250101183000"])
@pytest.mark.parametrize(("first", "mean"), [("2025-03-01", 1), ("2024-03-01", 5)])
def test_compact_dates_among_iso_dates_are_no_epoch_times(tmp_path, compact, first, mean):
    other = "2,b,3,2025-01-01\n" * 3000 + f"1,a,5,{compact}"
    assert means(distrep.rank(rerated(tmp_path, first, "2020-01-01", other)))["a"] == mean


def test_a_part_whose_epoch_times_have_another_name_is_refused(tmp_path):
    write(tmp_path / "a.csv", as_text(RATINGS[:30]))
    write(tmp_path / "b.csv", as_text(RATINGS[30:], header=("user", "item", "rating", "when")))
    assert all(words in refusal(tmp_path) for words in ("b.csv", "'when'", "--time-column none"))
    write(tmp_path / "b.csv", as_text(RATINGS[30:], header=("user", "item", "rating", "order_id")))
    assert distrep.rank(tmp_path).summary.input.rows == len(RATINGS)


def test_a_day_that_can_be_no_month_puts_the_year_last(tmp_path):
    path = rerated(tmp_path, "11/03/25", "11/04/25", "2,b,3,11/14/25")
    assert means(distrep.rank(path, as_of="2025-11-10")) == {"a": 5}


def test_times_that_all_lie_on_the_first_day_of_1970_still_give_an_order():
    elapsed = pa.array([2, 1, 1], pa.timestamp("s"))
    log = pa.table({"user": [1, 1, 2], "item": [7, 7, 8], "rating": [5, 3, 1], "time": elapsed})
    items = distrep.rank(log, scale="1:5").items
    assert items.set_index("item")["mean"].to_dict() == {7: 5, 8: 1}
