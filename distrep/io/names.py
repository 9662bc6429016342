"""How column names are compared, and the names that people usually give each meaning."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

USUAL_NAMES = {
    "user": (
        "user",
        "userid",
        "reviewerid reviewer raterid rater customerid customer memberid annotatorid annotator "
        "workerid worker accountid profileid visitorid clientid respondentid participantid uid",
        "username reviewername authorid",
    ),
    "item": (
        "item",
        "itemid",
        "movieid productid asin isbn bookid placeid businessid restaurantid animeid gameid appid "
        "filmid songid trackid albumid artistid recipeid jokeid hotelid listingid videoid "
        "courseid instanceid beerid sku iid",
        "movie product book place business restaurant film game song track parentasin",
    ),
    "rating": ("rating", "ratings overall stars star score rate grade vote ratingvalue"),
    "time": (
        "timestamp",
        "time unixreviewtime unixtime epoch ts datetime ratedat ratedon ratingtime eventtime "
        "reviewedat timestampms timestamputc ratingtimestamp eventtimestamp",
        "reviewtime reviewdate ratingdate daterated createdat updatedat submittedat",
        "date",
    ),
    "title": ("title", "name movietitle booktitle itemtitle producttitle itemname productname"),
}
"""For each meaning, its names from the plainest to the least sure. A plainer name wins."""

_REPEAT = re.compile(r" \(\d+\)$|:(token|float)$")  # RecBole adds a type to each name.


def key_of(name: str) -> str:
    """`User-ID`, `user_id` and `userId` are one name, and so is the repeat `userId (2)`."""
    return (
        re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", _REPEAT.sub("", name)).casefold())
        or name
    )


def vocabulary(meanings: Iterable[str], given: Iterable[str | None]) -> frozenset[str]:
    """The names by which a header can be told from a title or from data."""
    usual = (name for meaning in meanings for name in " ".join(USUAL_NAMES[meaning]).split())
    return frozenset([*usual, *(key_of(name) for name in given if name)])


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    unique: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for place, cell in enumerate(names, 1):
        name = base = cell or f"column {place}"
        while name in unique:
            repeats[base] = repeats.get(base, 1) + 1
            name = f"{base} ({repeats[base]})"
        unique[name] = None
    return tuple(unique)
