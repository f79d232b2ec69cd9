"""Reads the NEEL challenges' labels: a `.gs` file of annotations, with the tweets in a `.tsv` beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa

from dlocrl.errors import RefusedFileError
from dlocrl.readers.containers import Member
from dlocrl.readers.json_records import Found, Json
from dlocrl.readers.records import Reject
from dlocrl.readers.small_files import read_text, text_of
from dlocrl.readers.text import lines
from dlocrl.readers.values import unescape

NIL = re.compile(r"NIL ?\d*")

# The tweet's id, the span, the entity, perhaps a confidence, and the type.
_ANNOTATION = re.compile(
    r"(\d+)\t *(\d{1,9}) *\t *(\d{1,9}) *\t([^\t]+)(?:\t[\d., ]*(?=\t|$))?(?:\t *([A-Za-z]*).*)?"
)
_BARRED_TEXT = re.compile(r"^\|(\d+)\|,\|(.*?)\|[ \t]*$(?=\s*^\|\d+\|,\||\s*\Z)", re.MULTILINE | re.DOTALL)
_TABBED_TEXT = re.compile(r"^(\d+)\t(.*[^\t\n])", re.MULTILINE)
# A spreadsheet quotes an address that has a comma, and a text that has a quote.
_QUOTED_CELL = re.compile(r'(?<![^\t])"([^\t]*)"(?![^\t])')
_BACKSLASHED = re.compile(r'\\(["\\])')


def is_annotations(member: Member) -> bool:
    return any(_ANNOTATION.fullmatch(_unquoted(line.strip())) for line in _first_lines(member))


def is_texts(member: Member) -> bool:
    return not is_annotations(member) and any(
        re.match(r"\|\d+\|,\||\d{6,}\t", line) for line in _first_lines(member)
    )


def texts_beside(annotations: Path) -> dict[str, str]:
    """The tweets' texts by id, from the `.tsv` whose name starts that of the annotations."""
    paths = [path for path in annotations.parent.iterdir() if _is_pair(annotations, path)]
    if not paths:
        raise _unpaired("its tweets are missing")
    content = read_text(max(paths, key=lambda path: len(path.name)))
    tabbed = _TABBED_TEXT.findall(content)
    return dict(_BARRED_TEXT.findall(content)) or {
        key: _unquoted(text) if '""' in text else text for key, text in tabbed
    }


def check_annotations_beside(texts: Path) -> None:
    if not any(path.suffix.lower() == ".gs" and _is_pair(path, texts) for path in texts.parent.iterdir()):
        raise _unpaired("it holds tweets, and their annotations are missing")


def neel_records(member: Member, texts: dict[str, str]) -> Iterator[Found | Reject]:
    """Each tweet as a label record. One with no annotation names nothing."""
    mentions: defaultdict[str, list[Json]] = defaultdict(list)
    first_lines: dict[str, int] = {}
    spoilt: set[str] = set()
    for line in lines(member):
        if isinstance(line, Reject):
            # The tweets whose annotations are lost would seem to name nothing.
            raise RefusedFileError("damaged", f"line {line.line}: {line.reason}.")
        number, text = line[0], _unquoted(text_of(line[1]).strip())
        if (found := _ANNOTATION.fullmatch(text)) and found[1] in texts:
            first_lines.setdefault(found[1], number)
            span = {"start": int(found[2]), "end": int(found[3])}
            mentions[found[1]].append(span | {"title": found[4], "kind": found[5]})
        elif tweet_id := re.search(r"\d+", text):
            spoilt.add(tweet_id[0])
            fault = "the tweet is not in the .tsv file" if found else "the line has no id, span or entity"
            yield Reject(number, fault)
    if not mentions:
        raise _unpaired("none of its tweets is in the .tsv file")
    for key, text in texts.items():
        if key not in spoilt:
            yield first_lines.get(key, 0), {"id": key} | _decoded(text, mentions[key]), len(text)


def _decoded(text: str, mentions: list[Json]) -> Json:
    """The text unescaped, with its spans moved to match. Of repeated or nested spans, the longest stays."""
    kept: list[Json] = []
    for mention in sorted(mentions, key=lambda mention: (mention["start"], -mention["end"])):
        if not mention["start"] < mention["end"] <= len(text):
            return {"text": text, "mentions": mentions}
        if not kept or mention["end"] > kept[-1]["end"]:
            words = text[mention["start"] : mention["end"]]
            start = mention["end"] - len(words.lstrip())
            kept.append(mention | {"start": start, "end": start + len(words.strip())})
    cuts = sorted({0, len(text), *(mention[edge] for mention in kept for edge in ("start", "end"))})
    pieces = [_BACKSLASHED.sub(r"\1", text[start:end]) for start, end in pairwise(cuts)]
    if "&" in text:
        pieces = unescape(pa.array(pieces)).to_pylist()
    moved = dict(zip(cuts, accumulate(map(len, pieces), initial=0), strict=True))
    spans = [mention | {"start": moved[mention["start"]], "end": moved[mention["end"]]} for mention in kept]
    return {"text": "".join(pieces), "mentions": spans}


def _unquoted(line: str) -> str:
    return _QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), line)


def _first_lines(member: Member) -> list[str]:
    return member.head[:10_000].decode(errors="replace").split("\n")[:10]


def _is_pair(annotations: Path, texts: Path) -> bool:
    is_named_alike = annotations.stem.lower().startswith(texts.stem.lower())
    return texts.suffix.lower() == ".tsv" and texts != annotations and is_named_alike


def _unpaired(cause: str) -> RefusedFileError:
    return RefusedFileError(
        "not_labels", f"{cause}. Keep the two files together, named like train.tsv and train_neel.gs."
    )
