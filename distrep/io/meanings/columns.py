"""Finds a table's columns by the names that people usually give them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from distrep.errors import InputError
from distrep.io.arrow import as_text, decoded
from distrep.io.formats.headers import SAMPLE_ROWS, key_of, listed, single
from distrep.io.formats.source import Layout, Part, Request, Rows, read_rows
from distrep.io.tally import masked

USUAL_NAMES = {
    "user": "user > userid > reviewerid reviewer raterid rater customerid customer memberid "
    "annotatorid annotator workerid worker accountid profileid visitorid clientid respondentid "
    "participantid uid > username reviewername authorid > judge voter voterid",
    "item": "item > itemid > movieid productid asin isbn bookid placeid businessid restaurantid "
    "animeid gameid appid filmid songid trackid albumid artistid recipeid jokeid hotelid listingid "
    "videoid courseid instanceid beerid sku iid > movie product book place business restaurant "
    "film game song track parentasin > task taskid",
    "rating": "rating > ratings overall stars star score rate grade ratingvalue > vote",
    "label": "label > labels category annotation answer response judgement judgment > class",
    "left": "left > modela itema optiona leftitem",
    "right": "right > modelb itemb optionb rightitem",
    "winner": "winner > chosen > outcome preference choice label",
    "loser": "loser > rejected",
    "time": "timestamp > time unixreviewtime unixtime epoch ts datetime ratedat ratedon ratingtime "
    "eventtime reviewedat timestampms timestamputc ratingtimestamp eventtimestamp > reviewtime "
    "reviewdate ratingdate daterated createdat updatedat submittedat > date tstamp",
    "title": "title > name movietitle booktitle itemtitle producttitle itemname productname",
}
"""For each meaning, its names from the plainest to the least sure. A plainer name wins."""
_SAMPLE_BATCHES = 100
"""How far to look for a first value. An empty column must not cost a pass over the whole log."""
_LIKE_A_RATING = re.compile(
    r"(?!.*(helpful|useful|vote|average|avg|mean)).*(rating|stars|score)((outof)?\d+(to\d+)?)?$"
)
"""Such as `food_rating` or `Score (1-5)`, but no average and no vote on a review."""


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of the parts that share one layout. `file` stands for them in messages."""

    layout: Layout
    file: str
    parts: Sequence[Part] = ()
    header_option: str = "--header"

    def find(self, name: str) -> str | None:
        """The column of this name: as spelled, or else in any case and punctuation."""
        for names in (self.layout.names, self.layout.keys):
            if found := [column for column in names if key_of(column) == key_of(name)]:
                return name if name in found else self.single(found, repr(name), "its exact name")
        return None

    def named(self, name: str, option: str, remedy: str = "") -> str:
        if (found := self.find(name)) is None:
            raise self.missing(f"{name!r}, which {option} names", remedy)
        return found

    def usual(self, meaning: str, option: str, taken: Collection[str] = ()) -> str | None:
        """The column with the plainest of the usual names. Folder keys come last."""
        for names in (self.layout.names, self.layout.keys):
            keys = {name: key_of(name) for name in names if name not in taken}
            for rank, usual in enumerate(USUAL_NAMES[meaning].split(">")):
                found = [name for name, key in keys.items() if key in usual.split()]
                if (meaning, rank) == ("rating", 1):
                    found += [n for n in keys if _LIKE_A_RATING.match(keys[n]) and n not in found]
                if found:
                    return self.single(found, f"the {meaning}", option)
        return None

    def single(self, found: Sequence[str], what: str, option: str) -> str:
        return single(self.file, found, what, option)

    def first_row(self) -> str:
        """How the first row was cut into cells, by their shapes, since one may be a user's id."""
        names = self.layout.names[:8]
        first = (rows.table.slice(0, 1).to_pylist() for rows in self.scan(*names, rows=SAMPLE_ROWS))
        cells = [masked(str(cell or "")) for row in next(first, []) for cell in row.values()]
        return f"Its first row was cut as {cells}."

    def missing(self, what: str, remedy: str) -> InputError:
        names = [*self.layout.names, *self.layout.keys]
        found = f"Its columns are {listed(names)}. {remedy}".strip()
        if not self.layout.named:  # The first row is data, and may hold a user's id.
            found = f"It has no header. Name its {len(names)} columns with {self.header_option}."
        return InputError(f"{self.file} has no column {what}. {found}")

    def kind(self, column: str) -> pa.DataType:
        return self.layout.type_of(column) or pa.string()

    def require(self, column: str, wanted: str, *refused: str) -> pa.DataType:
        """The column's type, unless it is nested or its name begins as one of `refused`."""
        if self.layout.names.count(column) > 1:
            raise InputError(f"{self.where(column)} is there twice. Rename or drop one.")
        kind = self.kind(column)
        if pa.types.is_nested(kind) or str(kind).startswith(refused):
            raise InputError(
                f"{self.where(column)} holds {kind}, which cannot be read as {wanted}. Each cell "
                "must hold one plain value: convert the table, or choose another column."
            )
        return kind

    def where(self, column: str) -> str:
        return f"The column {column!r} of {self.file}"

    def scan(self, *columns: str, rows: int = 1 << 18) -> Iterator[Rows]:
        """Read here and now, for a question that must be settled before the job."""
        return read_rows(self.parts, Request(columns, rows=rows))

    def sample(self, column: str, batches: int = _SAMPLE_BATCHES) -> pa.Array:
        """The values in the first rows that have any, without nulls."""
        scanned = islice(self.scan(column, rows=SAMPLE_ROWS), batches)
        found = (decoded(rows[column]).drop_null() for rows in scanned)
        return next(filter(len, found), pa.nulls(0, pa.string()))

    def texts(self, column: str, batches: int = _SAMPLE_BATCHES) -> list[str]:
        """The distinct values of the sample."""
        return [text.strip() for text in as_text(self.sample(column, batches)).unique().to_pylist()]


def vocabulary(meanings: Iterable[str], given: Iterable[str | None]) -> frozenset[str]:
    """The names by which a header can be told from a title or from data."""
    usual = (name for meaning in meanings for name in re.findall(r"\w+", USUAL_NAMES[meaning]))
    return frozenset([*usual, *(key_of(name) for name in given if name)])
