"""The MovieLens downloads, as they unpack: which file is which, and what their codes mean."""

import re
from dataclasses import replace
from itertools import compress

import pyarrow as pa

from distrep.io import arrow
from distrep.io.formats.files import Listing
from distrep.io.formats.frames import FramePart
from distrep.io.formats.headers import Hints
from distrep.io.formats.source import Part, Request

_AGES = {"1": "<18", "18": "18-24", "25": "25-34", "35": "35-44", "45": "45-49", "50": "50-55"}
_JOBS = (
    "other,academic/educator,artist,clerical/admin,college/grad student,customer service,"
    "doctor/health care,executive/managerial,farmer,homemaker,K-12 student,lawyer,programmer,"
    "retired,sales/marketing,scientist,self-employed,technician/engineer,tradesman/craftsman,"
    "unemployed,writer"
)
LABELS = {
    "age": _AGES | {"56": "56+"},
    "occupation": {str(code): name for code, name in enumerate(_JOBS.split(","))},
}
"""The codes in the `users.dat` of MovieLens 1M."""
_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|"
    "Film-Noir|Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)
_HEADERS = {
    "u.data": "user\titem\trating\ttimestamp",
    "u.user": "user|age|gender|occupation|zip",
    "u.item": f"item|title|released|video|url|{_GENRES}",
    "ratings.dat": "user::item::rating::timestamp",
    "users.dat": "user::gender::age::occupation::zip",
    "movies.dat": "item::title::genres",
}
"""The older editions have no header. Each is written with its file's delimiter."""
_EDITIONS = (
    "u.data u.user u.item",
    "ratings.dat users.dat movies.dat",
    "ratings.csv users.csv movies.csv",
)
_EXTRAS = re.compile(
    r"(.*/)?(u\.(genre|info|occupation)|[ur]\w\.(base|train|test)|.*\.(pl|sh)|checksums\.txt"
    r"|(links|tags|genome-scores|genome-tags)\.(csv|dat))"
)
"""What else the downloads hold. Any other file may hold ratings, and must not be passed over."""


def find_movielens(listing: object) -> dict[str, Listing]:
    """The ratings, users and items, if this is a MovieLens folder or its zip file."""
    if not isinstance(listing, Listing):
        return {}
    if len(listing.files) == 1 and listing.location.endswith(".zip"):
        listing = Listing.of(listing.location, next(iter(listing.files.values())).members())
    paths = {path.rpartition("/")[2]: path for path in listing.files if not _EXTRAS.fullmatch(path)}
    is_flat = len({path.rpartition("/")[0] for path in listing.files}) == 1
    if not is_flat or len(listing.files) < 2:
        return {}
    for edition in map(str.split, _EDITIONS):
        if edition[0] in paths and paths.keys() <= {*edition}:
            roles = zip(("ratings", "users", "items"), edition, strict=True)
            found = {role: listing.files[paths[name]] for role, name in roles if name in paths}
            rest = [*listing.passed_over, *filter(_EXTRAS.fullmatch, listing.files)]
            tables = {role: Listing(str(file), {role: file}) for role, file in found.items()}
            tables["ratings"].passed_over.extend(rest)
            return tables
    return {}


def with_genres(part: Part) -> Part:
    """MovieLens 100K has a flag for each genre. They become one column, as in later editions."""
    if "|".join(names := part.layout.names[5:]) != _GENRES:
        return part
    table = pa.concat_tables(chunk.table for chunk in part.read(Request(part.layout.names)))
    rows = zip(*(arrow.among(arrow.contiguous(table[name]), "1") for name in names), strict=True)
    genres = arrow.from_texts("|".join(compress(names, flags)) for flags in rows)
    table = table.select(["item", "title"]).append_column("genres", genres)
    layout = replace(part.layout, names=tuple(table.column_names))
    return FramePart(name=part.name, layout=layout, rows=len(table), file=part.file, frame=table)


def fixed_hints(name: str, head: bytes) -> Hints | None:
    """How to read a file that has the name and the shape of one of MovieLens's."""
    header = _HEADERS.get(name.rpartition("/")[2], "")
    mark = re.search(r"\W+?(?=\w)", header)
    if not mark or head.partition(b"\n")[0].count(mark[0].encode()) != header.count(mark[0]):
        return None
    return Hints(header=(*header.split(mark[0]),), delimiter=mark[0], quote="", encoding="cp1252")
