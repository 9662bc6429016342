"""Opens an input of any kind as one table. A file's format is told by its bytes, not its name."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from distrep.errors import InputError
from distrep.io.formats import parquet, text
from distrep.io.formats.delimited import DelimitedPart, open_delimited, with_common_quoting
from distrep.io.formats.files import File, Listing, list_files, printable, with_tails
from distrep.io.formats.frames import open_frame
from distrep.io.formats.headers import Hints, key_of
from distrep.io.formats.json_lines import open_json
from distrep.io.formats.movielens import fixed_hints, with_genres
from distrep.io.formats.source import Layout, Part, Source
from distrep.io.formats.workbook import open_workbook
from distrep.io.meanings.columns import Columns
from distrep.io.meanings.numbers import refuse_doubtful_marks
from distrep.io.meanings.scale import refuse_code_in_bins
from distrep.io.tally import INVALID, LEFT_OUT, Tally, without_keys
from distrep.runtime.records import SourceRecord
from distrep.runtime.storage import Folder

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<(?i:\?xml|!doctype|html|table)")
_OTHER_FORMAT = re.compile(rb"%PDF|ORC\n|Obj\x01|PAR1|(?s:.){257}ustar|" + _MARKUP.pattern)
"""PDF, ORC, Avro, compressed Parquet and tar, whose first bytes could pass for text."""
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*([#/`].*\n){0,3}[\[\s]*\{\s*[\"'}]")
"""An object or a list of them, perhaps below a few comments or a Markdown fence."""


@dataclass(frozen=True)
class Store:
    """How inputs are reached, and where a stream is kept while it is read."""

    options: Mapping[str, Any]
    scratch: Folder | None = None

    def listed(self, given: Any) -> Any:
        return list_files(given, self.options) if isinstance(given, str) else given


class InputTable:
    def __init__(
        self,
        role: str,
        inputs: Sequence[Any],
        hints: Hints,
        store: Store,
        may_be_empty: bool = False,
    ) -> None:
        if not inputs:
            raise InputError(f"There is no {role} input. Give a file, a folder, a glob or a URL.")
        inputs = list(map(store.listed, inputs))
        names = list(map(_name_of, inputs))
        self.location = ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
        self.role, self.passed_over = role, list[str]()
        parts = list(self._parts(inputs, hints, store))
        if not parts and not may_be_empty:
            cause = "its files are passed over by name" if self.passed_over else "it is empty"
            raise InputError(f"{self.location} has no usable row: {cause}. Check the path.")
        parts = with_common_quoting([part for part in parts if part.rows] or parts[:1])
        _refuse_contradictions(parts, hints)
        ordered = (part.layout for part in parts if not part.layout.format.startswith("JSON"))
        headers = {layout.names for layout in ordered if layout.named}
        grouped: dict[Layout, list[Part]] = {}
        for part in (_completed(part, headers, hints) for part in parts):
            alike = grouped.setdefault(part.layout, [])
            alike.append(replace(part, layout=alike[0].layout) if alike else part)
        option = hints.header_option
        self.groups = [Columns(key, some[0].name, some, option) for key, some in grouped.items()]

    def source(self, decoders: Sequence[Any]) -> Source[Any]:
        """`decoders` has one for each of `groups`."""
        layouts = (group.layout for group in self.groups)
        parts = tuple(part for group in self.groups for part in group.parts)
        return Source(parts, dict(zip(layouts, decoders, strict=True)))

    def record(self, taken: Sequence[Mapping[str, str]], **details: str) -> SourceRecord:
        parts = [part for group in self.groups for part in group.parts]
        files = {part.file.path: part.file for part in parts if part.file}
        pins = [f"{file} {file.size} {file.tag}" for _, file in sorted(files.items())]
        pins += [f"{part.name} {part.rows}" for part in parts if not part.file]
        passed = sorted({without_keys(printable(name)) for name in self.passed_over})
        return SourceRecord(
            role=self.role,
            location=self.location,
            format=", ".join(dict.fromkeys(group.layout.format for group in self.groups)),
            files=len(files),
            bytes=sum(file.size for file in files.values()),
            fingerprint=hashlib.sha256(repr(pins).encode()).hexdigest()[:16],
            columns=_merged(taken),
            dialect=_merged([dict(group.layout.dialect) for group in self.groups]) | details,
            passed_over=passed[:20] + [f"and {len(passed) - 20:,} more"] * (len(passed) > 20),
        )

    def check(self, tally: Tally, max_invalid: float) -> None:
        """Refuse an input with too many invalid rows, with no usable one, or with stray codes."""
        location = self.location
        for column in sorted({subject for subject, _ in tally.facts}):
            refuse_doubtful_marks(f"The column {column!r} of {location}", tally.facts_of(column))
        invalid = sum(tally.skipped.get(reason, 0) for reason in INVALID)
        rows = tally.rows - sum(tally.skipped.get(reason, 0) for reason in LEFT_OUT)
        if invalid and invalid / rows > max_invalid:
            first = {example.reason: example for example in reversed(tally.examples)}
            causes = "".join(
                f"  {tally.skipped[reason]:,} {INVALID[reason]}, as in {without_keys(file)}: "
                f"{cell or text}\n"
                for reason, file, text, cell in sorted(first.values())
            )
            words = {example.cell for example in tally.examples if example.reason == "not_a_number"}
            raise InputError(
                f"{invalid:,} of the {rows:,} rows of {location} are invalid, and --max-invalid "
                f"allows a share of {max_invalid:g}.\n{causes}Correct these rows"
                + ", give --unrated if that value means 'not rated'" * (len(words) == 1)
                + (", or raise --max-invalid to set them aside." if invalid < rows else ".")
            )
        if tally.rows == sum(tally.skipped.values()):
            counts = ", ".join(f"{count:,} {reason}" for reason, count in tally.skipped.items())
            cause = f"every row was skipped ({counts})" if counts else "it is empty"
            raise InputError(f"{location} has no usable row: {cause}. Check it and the options.")
        for (name, edges), levels in tally.binned.items():
            refuse_code_in_bins(name, edges, levels)

    def _parts(self, inputs: list[Any], hints: Hints, store: Store) -> Iterator[Part]:
        """A file that is reached twice is read once, under its own name and not a link's."""
        files: dict[tuple[Any, str], File] = {}
        for entry in inputs:
            if not isinstance(entry, Listing):
                yield from open_frame(entry, _name_of(entry), store.scratch)
            elif entry.is_delta:
                yield from parquet.open_delta(entry, store.options)
            else:
                self.passed_over += entry.passed_over
                for name, file in sorted(entry.files.items(), key=lambda f: f[1].path != f[1].real):
                    if files.setdefault((file.fs.protocol, file.real), file) is not file:
                        self.passed_over.append(name)
        for file, tail in with_tails(list(files.values())):
            yield from self._open(file, hints, tail)

    def _open(self, file: File, hints: Hints, tail: bytes = b"") -> list[Part]:
        """The parts of a file: none if it is empty, and several if it is an archive."""
        if tail.endswith(parquet.MAGIC) or file.name.endswith((".parquet", ".parq", ".pq")):
            return [parquet.open_parquet(file, tail)]
        head = tail
        if file.is_packed or len(tail) != file.size:
            with file.open() as handle:
                head = handle.read(text.HEAD_BYTES)
        if file.compression:
            return _open_text(file, head, tail, hints)
        members = file.members() if head.startswith(_ZIP) else {}
        if head.startswith(_OLD_WORKBOOK) or _WORKBOOK_MEMBERS & members.keys():
            return open_workbook(file, hints)
        if head.startswith(parquet.MAGIC):
            return [parquet.open_parquet(file)]
        for magic in filter(head.startswith, _COMPRESSIONS):
            return self._open(replace(file, compression=_COMPRESSIONS[magic]), hints)
        if members and not file.member:
            listing = Listing.of(file.name, members)
            self.passed_over += listing.passed_over
            return [part for one in listing.files.values() for part in self._open(one, hints)]
        return _open_text(file, head, tail, hints)


def _name_of(given: Any) -> str:
    is_path = isinstance(given, Listing)
    return printable(given.location) if is_path else f"the {type(given).__name__}"


def _open_text(file: File, head: bytes, tail: bytes, hints: Hints) -> list[Part]:
    # Text has next to no control characters, and binary data has about 3%.
    controls = len(re.findall(rb"[\2-\10]", head[:4096]))
    is_binary = controls > max(2, len(head[:4096]) // 100) and not head.startswith(text.WIDE_MARKS)
    if is_binary or _OTHER_FORMAT.match(head) or head.startswith((_ZIP, *_COMPRESSIONS)):
        cause = "it is XML or HTML" if _MARKUP.match(head) else "it is packed, or of another format"
        raise InputError(
            f"{file} is not a table that can be read: {cause}. Save it as CSV, xlsx, JSON Lines "
            "or Parquet."
        )
    if not hints.header and not hints.is_list:
        hints = fixed_hints(file.name, head) or hints
    whole, head = text.open_text(file, head, hints)
    if _JSON.match(head):
        return [open_json(whole, head, tail, hints)]
    return list(map(with_genres, open_delimited(whole, head, hints)))


def _refuse_contradictions(parts: Sequence[Part], hints: Hints) -> None:
    """Files that would be read in another way if their rows stood in one file."""
    texts = [part for part in parts if isinstance(part, text.TextPart)]
    guessed = {part.encoding for part in texts if part.is_guess and "utf" not in part.encoding}
    if len(guessed) > 1:
        pages = " and ".join(sorted(guessed))
        raise InputError(f"The files read as {pages}. Give --encoding, or save them as UTF-8.")
    delimited = [part for part in texts if isinstance(part, DelimitedPart)]
    widest = max((len(part.layout.names) for part in delimited), default=0)
    for part in delimited if not (hints.short_rows or hints.is_list) else ():
        if not part.layout.named and len(part.layout.names) < widest:
            raise InputError(
                f"{part.name} has no header, and fewer cells than other files. Give it a header "
                "or, if only its last cells are left off, give --short-rows."
            )


def _completed(part: Part, headers: set[tuple[str, ...]], hints: Hints) -> Part:
    """Add its folder keys. A part with no header gets that of the others, as after `split`."""
    layout, width = part.layout, len(part.layout.names)
    may_pad = hints.short_rows and isinstance(part, DelimitedPart)
    fitting = (one for one in headers if len(one) == width or (may_pad and len(one) > width))
    if not layout.named and (found := list(fitting)):
        if len({tuple(map(key_of, names)) for names in found}) > 1:
            raise InputError(f"{part.name} has no header, and the others' differ. Give it one.")
        layout = replace(layout, names=min(found), named=True)
    if layout.format == "Delta" or not part.file or "=" not in part.file.full_path:
        return part if layout is part.layout else replace(part, layout=layout)
    pairs = re.findall(r"([^/=]+)=([^/]*)/", part.file.full_path)
    keys = {unquote(k): None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}
    keys = {name: value for name, value in keys.items() if name not in layout.names}
    return replace(part, keys=keys, layout=replace(layout, keys=tuple(keys)))


def _merged(choices: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Where layouts differ, each choice is listed."""
    keys = dict.fromkeys(key for choice in choices for key in choice)
    return {k: " or ".join(dict.fromkeys(one[k] for one in choices if k in one)) for k in keys}
