"""Turns bytes into lines and text."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from dlocrl.readers import limits
from dlocrl.readers.containers import DamagedError, Member, Stream, chunks
from dlocrl.readers.records import Reject

CUT_SHORT = "the file is cut short or damaged here, and what follows is lost"
NOT_TEXT = "the line is not UTF-8 or cp1252: save the file as UTF-8"

Line = tuple[int, bytes]

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Western text has no run of four accented letters, as Cyrillic, Greek and Chinese code pages seem to, nor the
# pairs that broken UTF-8 leaves.
_NOT_CP1252 = re.compile(rb"[\xc0-\xff]{4}|(?:[\xc2\xc3]|\xe2\x80|\xf0\x9f)[\x80-\xbf]")


def decode(line: bytes) -> str:
    """UTF-8, or else cp1252. Each line stands alone, so none can garble another."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        if _NOT_CP1252.search(line):
            raise
        return line.decode("cp1252")


def as_utf8(member: Member) -> Member:
    """The member ready for `decode`: not UTF-16, with no byte-order mark, and with LF between lines."""
    if member.head.startswith(_UTF16_MARKS):
        text = codecs.iterdecode(chunks(member.content.read1), "utf-16", "replace")
        member = _with_content(member, codecs.iterencode(text, "utf-8"))
    elif member.head.startswith(codecs.BOM_UTF8):
        member = replace(member, head=member.head.removeprefix(member.content.read(3)))
    if re.match(rb"[^\r\n]*\r(?!\r*\n)", member.head):
        member = _with_content(member, (part.replace(b"\r", b"\n") for part in chunks(member.content.read1)))
    return member


def lines(member: Member, first_limit: int = limits.LINE_BYTES) -> Iterator[Line | Reject]:
    """Numbered lines with their ends, split on LF alone: U+0085 and U+2028 occur inside posts."""
    readline, number, limit = member.content.readline, 1, first_limit
    try:
        while line := readline(limit):
            if len(line) < limit:
                yield number, line
            else:
                yield Reject(number, f"the line is longer than {limit // limits.MIB} MiB")
                while line and not line.endswith(b"\n"):
                    line = readline(limits.MIB)
            number, limit = number + 1, limits.LINE_BYTES
    except DamagedError:
        yield Reject(number, CUT_SHORT)


def _with_content(member: Member, content: Iterator[bytes]) -> Member:
    stream = Stream(content)
    return replace(member, content=io.BufferedReader(stream), head=stream.head)
