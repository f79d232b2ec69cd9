"""Reads one token a line, tagged in BIO, BILOU, BIOES, IOB1 or by part of speech, as tweets with spans."""

import re
from collections.abc import Callable, Iterator

import pyarrow as pa

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.containers import Member
from dlocrl.readers.json_records import Found, Json
from dlocrl.readers.records import Reject
from dlocrl.readers.text import NOT_TEXT, Line, decode, lines
from dlocrl.readers.values import unescape

NO_TAG = f"a line has no token, no tag such as O or B-LOC, or over {limits.CONLL_LINE_CHARS:,} characters"
NO_POS_TAG = "a line is not one token, a tab and its tag"

_TAG = r"(?P<tag>[Oo]|[BILUESbilues][-_][^\s,;]+(?: [^\s,;]+)*)"
# The token is the first column and the tag the last. A spreadsheet may have put commas between them.
_SPACED = re.compile(rf"[ \t]*(?P<token>[^ \t]+)[ \t](?:.*[ \t])?{_TAG}")
_DELIMITED = re.compile(rf'(?P<token>"(?:[^"]|"")+"|[^ \t]+)[,;]{_TAG}')
_POS = re.compile(r"[ \t]*([^ \t]+) *\t[ \t]*([^ \t]+)")
_POS_HEADER = re.compile(r"(?:token|word)\s+(?:tag|pos|pos_tag)", re.IGNORECASE)


def conll_records(member: Member) -> Iterator[Found | Reject]:
    """Each tweet as a label record. Its text is its tokens joined by a space."""
    return _records(member, _token_and_tag, _record, NO_TAG)


def pos_records(member: Member) -> Iterator[Found | Reject]:
    """Each tweet as a label record with a mention for each token, whose kind is its part of speech."""
    return _records(member, _token_and_pos, _pos_record, NO_POS_TAG)


def _records(
    member: Member,
    split: Callable[[str], tuple[str, str] | None],
    record: Callable[[list[tuple[str, str]]], Json],
    fault: str,
) -> Iterator[Found | Reject]:
    for sentence in _sentences(member):
        if isinstance(sentence, Reject):
            yield sentence
            continue
        start = sentence[0][0]
        try:
            texts = [decode(line).removeprefix("\ufeff").rstrip(" \t\r\n") for _, line in sentence]
        except UnicodeDecodeError:
            yield Reject(start, NOT_TEXT)
            continue
        found = [(text, split(text)) for text in texts]
        # A comment has no tag, which tells it from a hashtag. Nor has a title or a header, before the tokens.
        pairs = [pair for text, pair in found if pair or not re.match(r"#( |$|\w+ ?[=:])", text)]
        while start == 1 and any(pairs) and not pairs[0]:
            del pairs[0]
        if None in pairs:
            yield Reject(start, fault)
        elif pairs:
            yield start, record([pair for pair in pairs if pair]), sum(map(len, texts))


def _sentences(member: Member) -> Iterator[list[Line] | Reject]:
    sentence: list[Line] = []
    for line in lines(member):
        if isinstance(line, Reject):
            sentence = []
            yield line
        elif line[1].strip() not in (b"", b",", b";") and b"-DOCSTART-" not in line[1][:14]:
            sentence.append(line)
            if len(sentence) > limits.TEXT_CHARS:
                raise RefusedFileError(
                    "not_labels",
                    f"it is not CoNLL: it has over {limits.TEXT_CHARS:,} lines with no blank one.",
                )
        elif sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _token_and_tag(line: str) -> tuple[str, str] | None:
    if len(line) > limits.CONLL_LINE_CHARS:
        return None
    if match := _SPACED.fullmatch(line):
        return match["token"], match["tag"]
    if match := _DELIMITED.fullmatch(line):
        return _unquoted(match["token"]), match["tag"]
    return None


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell


def _token_and_pos(line: str) -> tuple[str, str] | None:
    match = _POS.fullmatch(line)
    return (_unquoted(match[1]), _unquoted(match[2])) if match and not _POS_HEADER.fullmatch(line) else None


def _pos_record(pairs: list[tuple[str, str]]) -> Json:
    # A no-break space may be a token, but a span cannot be blank.
    return _record([(token, "O" if token.isspace() else f"U-{tag}") for token, tag in pairs])


def _record(pairs: list[tuple[str, str]]) -> Json:
    mentions: list[Json] = []
    start, open_kind = 0, None
    # Decoded, as the tweets that the models will read are.
    pairs = [(unescape(pa.array([t]))[0].as_py() if "&" in t else t, tag) for t, tag in pairs]
    for token, tag in pairs:
        position, kind, end = tag[0].upper(), tag[2:], start + len(token)
        if position in "ILE" and kind == open_kind:
            mentions[-1]["end"] = end
        elif position != "O":
            mentions.append({"start": start, "end": end, "kind": kind})
        start, open_kind = end + 1, kind if position in "BI" else None
    return {"text": " ".join(token for token, _ in pairs), "mentions": mentions, "has_links": False}
