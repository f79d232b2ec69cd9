"""Rows of CSV and its kin. The standard parser is used because it can say exactly which line was bad."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member
from dlocrl.readers.records import Reject
from dlocrl.readers.text import NOT_TEXT, Line, decode, lines

DELIMITERS = ",;\t|"

_QUOTED = re.compile(r'^"((?:\\"|[^"])*+)"$')

Row = tuple[int, list[str], int]
"""The line, the cells and their size."""

csv.field_size_limit(max(csv.field_size_limit(), limits.CSV_CELL_CHARS))


def leading_rows(member: Member, delimiter: str) -> list[list[str]]:
    """The first lines, each parsed alone, so that a stray quote in a title cannot hide the header."""
    texts = []
    for line in islice(io.BytesIO(member.head), limits.TITLE_ROWS + 1):
        try:
            texts.append(decode(line).replace("\r", ""))
        except UnicodeDecodeError:
            texts.append("")
    return [next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), []) for text in texts]


def rows_after(member: Member, header_line: int, delimiter: str, width: int) -> Iterator[Row | Reject]:
    source = lines(member)
    is_spaced = False
    for line in islice(source, header_line):
        if isinstance(line, Reject):
            yield line
        else:
            is_spaced = line[1].count(f"{delimiter} ".encode()) >= width - 1 > 0
    taken: list[Line] = []
    rejects: list[Reject] = []

    def feed() -> Iterator[str]:
        for line in source:
            if isinstance(line, Reject):
                rejects.append(line)
                continue
            taken.append(line)
            try:
                yield decode(line[1])
            except UnicodeDecodeError:
                rejects.append(Reject(line[0], NOT_TEXT))
                yield line[1].decode(errors="replace")

    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    while True:
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if "field limit" in str(error):
                raise RefusedFileError(
                    "too_large",
                    f"the quote on line {taken[0][0]} is not closed within {limits.CSV_CELL_CHARS:,} "
                    "characters. Export it again.",
                ) from None
            yield from _unquoted(taken, {reject.line for reject in rejects}, delimiter, width)
        else:
            if cells is None:
                yield from rejects
                return
            number, last = taken[0][0], taken[-1][1]
            if len(taken) > limits.CSV_ROW_LINES:
                yield Reject(number, f"the row is longer than {limits.CSV_ROW_LINES:,} lines")
            elif len(cells) < width and not last.endswith(b"\n") and any(map(str.strip, cells)):
                yield Reject(number, "the last row is cut short")
            elif not rejects or rejects[-1].line < number:
                yield number, cells, len(last) if len(taken) == 1 else sum(map(len, cells))
        yield from rejects
        rejects.clear()
        taken.clear()


def _unquoted(taken: list[Line], bad_lines: set[int], delimiter: str, width: int) -> Iterator[Row | Reject]:
    """Lines that the CSV parser refused, read with their quotes as text, as many TSVs mean them.

    They are rows only if all have the header's width, and otherwise rejects.
    """
    taken = [line for line in taken if line[0] not in bad_lines]
    rows = [decode(line).rstrip("\r\n").split(delimiter) for _, line in taken]
    is_plain = all(len(cells) == width for cells in rows)
    for (number, line), cells in zip(taken, rows, strict=True):
        if is_plain and line.endswith(b"\n"):
            cells = [_QUOTED.sub(lambda cell: cell[1].replace('\\"', '"'), cell) for cell in cells]
            yield number, cells, len(line)
        else:
            yield Reject(number, f"a quote on line {taken[0][0]} is out of place or never closed")
