"""Rows of CSV and its kin. The standard parser is used because it can say exactly which line was bad."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member
from dlocrl.readers.records import Reject
from dlocrl.readers.text import NOT_UTF8, lines

DELIMITERS = ",;\t|"

_QUOTED = re.compile(r'^"((?:\\"|[^"])*+)"$')

Row = tuple[int, list[str], bytes]
"""The line, the cells and the original text."""

csv.field_size_limit(max(csv.field_size_limit(), limits.CSV_CELL_CHARS))


def leading_rows(member: Member, delimiter: str) -> list[list[str]]:
    """One row for each of the first lines, so that a stray quote in a title cannot hide the header."""
    head = io.BytesIO(member.head[: limits.CSV_CELL_CHARS])
    texts = (line.decode(errors="replace").replace("\r", "") for line in islice(head, limits.TITLE_ROWS + 1))
    return [next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), []) for text in texts]


def rows_after(member: Member, header_line: int, delimiter: str, width: int) -> Iterator[Row | Reject]:
    source = lines(member)
    is_spaced = False
    for line in islice(source, header_line):
        if isinstance(line, Reject):
            yield line
        else:
            is_spaced = line[1].count(f"{delimiter} ".encode()) >= width - 1 > 0
    read_twice = 0
    taken: list[tuple[int, bytes]] = []
    again: deque[tuple[int, bytes]] = deque()
    rejects: list[Reject] = []

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(source, None)):
            if isinstance(line, Reject):
                rejects.append(line)
                return
            taken.append(line)
            if len(taken) > limits.CSV_ROW_LINES:
                raise csv.Error
            yield line[1].decode()

    def parser() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=is_spaced)

    reader = parser()
    while True:
        try:
            cells = next(reader, None)
        except UnicodeDecodeError:
            yield Reject(taken[0][0], NOT_UTF8, b"".join(line for _, line in taken))
            reader = parser()
        except csv.Error:
            # A stray quote swallows the lines after it. Give up on the first line only, and read them again.
            yield _unquoted(*taken[0], delimiter, width)
            read_twice += len(taken)
            if read_twice > 10 * (taken[0][0] + limits.CSV_ROW_LINES):
                raise RefusedFileError("damaged", "its quotes do not pair up. Export it again.") from None
            again.extendleft(reversed(taken[1:]))
            reader = parser()
        else:
            if cells is not None:
                raw = taken[0][1] if len(taken) == 1 else b"".join(line for _, line in taken)
                is_cut = len(cells) < width and not raw.endswith(b"\n") and any(map(str.strip, cells))
                yield (
                    Reject(taken[0][0], "the last row is cut short", raw)
                    if is_cut
                    else (taken[0][0], cells, raw)
                )
            elif rejects:
                yield from rejects
                rejects.clear()
                reader = parser()
            else:
                return
        taken.clear()


def _unquoted(number: int, line: bytes, delimiter: str, width: int) -> Row | Reject:
    """Files joined by hand, and many TSVs, do not quote at all: their quotes and bare CRs are plain text."""
    cells = line.decode().rstrip("\r\n").split(delimiter)
    if len(cells) == width and line.endswith(b"\n"):
        return number, [_QUOTED.sub(lambda cell: cell[1].replace('\\"', '"'), cell) for cell in cells], line
    return Reject(
        number, f"a quote is out of place, or a cell is over {limits.CSV_CELL_CHARS:,} characters", line
    )
