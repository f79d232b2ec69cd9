"""Turns a member's bytes into lines of UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import chardet

from dlocrl.readers import limits
from dlocrl.readers.containers import DamagedError, Member, Stream, chunks
from dlocrl.readers.records import Reject

CUT_SHORT = "the file is cut short or damaged here, and what follows is lost"
NOT_UTF8 = "the line is not UTF-8, as the start of the file is: save the file as UTF-8"

_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")


def as_utf8(member: Member) -> Member:
    """The same text as UTF-8, with no byte-order mark, and with LF between lines."""
    if sample := _evidence(member.head):
        encodings = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
        encoding = chardet.detect(sample, include_encodings=encodings)["encoding"]
        if encoding and encoding != "utf-8":
            text = codecs.iterdecode(chunks(member.content.read1), encoding, "replace")
            member = _with_content(member, codecs.iterencode(text, "utf-8"))
    if b"\r" in member.head and b"\n" not in member.head:
        member = _with_content(member, (part.replace(b"\r", b"\n") for part in chunks(member.content.read1)))
    return member


def lines(member: Member, first_limit: int = limits.LINE_BYTES) -> Iterator[tuple[int, bytes] | Reject]:
    """Numbered lines with their ends, split on LF alone: U+0085 and U+2028 occur inside posts."""
    readline, number, limit = member.content.readline, 1, first_limit
    try:
        while line := readline(limit):
            if len(line) < limit:
                yield number, line
            else:
                yield Reject(number, f"the line is longer than {limit // limits.MIB} MiB", line)
                while line and not line.endswith(b"\n"):
                    line = readline(limits.MIB)
            number, limit = number + 1, limits.LINE_BYTES
    except DamagedError:
        yield Reject(number, CUT_SHORT)


def _evidence(head: bytes) -> bytes:
    """The first few characters beyond ASCII. Judged on more, one corrupt byte would garble a whole file."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head[:2] + b"  "
    runs = islice(_BEYOND_ASCII.finditer(head), 4)
    return b"".join((b" " if run.start() else b"") + run[0] + b"    " for run in runs)


def _with_content(member: Member, content: Iterator[bytes]) -> Member:
    stream = Stream(content)
    return replace(member, content=io.BufferedReader(stream), head=stream.head)
