"""The MovieLens downloads, as they unpack: which file is which, and what their codes mean."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from distrep.io.files import File
from distrep.io.formats.detect import Opener, is_data, members_of
from distrep.io.formats.hints import Hints
from distrep.io.table import InputTable, Listing

_AGES = {"1": "<18", "18": "18-24", "25": "25-34", "35": "35-44", "45": "45-49", "50": "50-55"}
_OCCUPATIONS = (
    "other,academic/educator,artist,clerical/admin,college/grad student,customer service,"
    "doctor/health care,executive/managerial,farmer,homemaker,K-12 student,lawyer,programmer,"
    "retired,sales/marketing,scientist,self-employed,technician/engineer,tradesman/craftsman,"
    "unemployed,writer"
)
_LABELS = {
    "users.dat": {
        "age": _AGES | {"56": "56+"},
        "occupation": {str(code): name for code, name in enumerate(_OCCUPATIONS.split(","))},
    }
}


def _fixed(delimiter: str, header: str) -> Hints:
    names = tuple(header.split(","))
    return Hints(header=names, delimiter=delimiter, quote="", encoding="utf-8")


_FILES = {
    "u.data": _fixed("\t", "user,item,rating,timestamp"),
    "u.user": _fixed("|", "user,age,gender,occupation,zip"),
    "u.item": _fixed("|", "item,title" + "," * 22),
    "ratings.dat": _fixed("::", "user,item,rating,timestamp"),
    "users.dat": _fixed("::", "user,gender,age,occupation,zip"),
    "movies.dat": _fixed("::", "item,title,genres"),
}
_EDITIONS = (
    {"ratings": "u.data", "users": "u.user", "items": "u.item"},  # 100K
    {"ratings": "ratings.dat", "users": "users.dat", "items": "movies.dat"},  # 1M and 10M
    {"ratings": "ratings.csv", "users": "users.csv", "items": "movies.csv"},  # 20M and later
)
_EXTRAS = re.compile(
    r"(.*/)?(u\.(genre|info|occupation)|[ur]\w\.(base|train|test)|.*\.(pl|sh)|checksums\.txt"
    r"|(links|tags|genome-scores|genome-tags)\.(csv|dat))"
)
"""What else the downloads hold. Any other file may hold ratings, and must not be passed over."""


@dataclass(frozen=True)
class MovieLens:
    tables: Mapping[str, tuple[str, File, str | None]] = field(default_factory=dict)
    """For each role, the file's name, the file, and its member if that is an archive."""

    def open(self, role: str, hints: Hints) -> InputTable:
        name, file, member = self.tables[role]
        parts = Opener(_FILES.get(name, hints))(file, [member] if member else None)
        return InputTable.of(role, parts[0].name if parts else str(file), parts)

    @property
    def labels(self) -> Mapping[str, Mapping[str, str]]:
        return _LABELS.get(self.tables["users"][0], {}) if "users" in self.tables else {}


def find_movielens(entry: Any) -> MovieLens:
    """With no tables, unless the input is a MovieLens folder or its zip file."""
    if not isinstance(entry, Listing):
        return MovieLens()
    found: dict[str, tuple[File, str | None]] = {}
    if entry.folder:
        found = {file.path.removeprefix(entry.folder + "/"): (file, None) for file in entry.files}
    elif len(entry.files) == 1 and (file := entry.files[0]).path.endswith(".zip"):
        found = {member: (file, member) for member in members_of(file)}
    for edition in _EDITIONS:
        paths = [path for path in found if path.rpartition("/")[2] == edition["ratings"]]
        if len(paths) != 1 or paths[0].count("/") > 1:
            continue
        folder = paths[0].removesuffix(edition["ratings"])
        tables = {
            role: (name, *found[folder + name])
            for role, name in edition.items()
            if folder + name in found
        }
        others = [path for path in found if path.removeprefix(folder) not in edition.values()]
        if not any(is_data(path) and not _EXTRAS.fullmatch(path) for path in others):
            return MovieLens(tables)
    return MovieLens()
