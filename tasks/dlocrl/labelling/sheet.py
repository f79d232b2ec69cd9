"""The review queues as a spreadsheet: one row for each proposed name, or for a post with none."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from dlocrl.errors import DlocrlError
from dlocrl.labelling.queues import Queue
from dlocrl.labelling.review import NOT_A_PLACE, Span, Verdict
from dlocrl.plain_text import printable, spreadsheet_cell, typed_text
from dlocrl.readers import read_table
from dlocrl.resources import Row
from dlocrl.workbook import write_workbook

HEADER = ("post", "words", "place", "where", "verdict", "always", "other candidates", "key")
WIDTHS = {"post": 70, "words": 24, "place": 34, "where": 34, "other candidates": 50}
READ_COLUMNS = dict.fromkeys(("words", "place", "verdict", "always", "key"), ())
YES = ("yes", "y", "ok", "right", "true", "1")
NO = ("", "no", "n", "false", "0")
# What the `place` column says of a name with no link, and what a verdict may say instead of yes.
ANSWER_OF_WORDS = {
    "not listed": "unlisted",
    "branch unknown": "ambiguous",
    "street": "street",
    "not a place": NOT_A_PLACE,
}
VERDICTS = f"yes, {', '.join(ANSWER_OF_WORDS)}"
MAX_FAULTS_SHOWN = 10


def write_sheet(path: Path, queue: Queue, posts: Sequence[Row]) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise DlocrlError(f"Give {path} the ending .xlsx or .csv.")
    if path.exists():
        raise DlocrlError(f"{path} is there already, and may hold verdicts. Choose another name.")
    rows = [row for post in posts for row in _rows(queue, post)]
    if path.suffix.lower() == ".xlsx":
        write_workbook(HEADER, rows, content := io.BytesIO(), WIDTHS)
        path.write_bytes(content.getvalue())
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as stream:
            csv.writer(stream).writerows([HEADER, *(map(spreadsheet_cell, row) for row in rows)])


def _rows(queue: Queue, post: Row) -> Iterator[tuple[str, ...]]:
    """A post's rows. Their key names the post, and starts with a word so that no spreadsheet rounds it."""
    unlinked = {answer: words for words, answer in ANSWER_OF_WORDS.items()}
    drawn = f"{queue} {post.get('stratum', '-')} {post.get('share', 0):.6g}"
    for span in post["spans"] or [{"start": 0, "end": 0, "answer": "", "candidates": []}]:
        titles = {place["poi_id"]: f"{place['name']} [{place['poi_id']}]" for place in span["candidates"]}
        linked: Row = next((place for place in span["candidates"] if place["poi_id"] == span["answer"]), {})
        yield (
            post["text"],
            post["text"][span["start"] : span["end"]],
            titles.pop(span["answer"], "") or unlinked.get(span["answer"], span["answer"]),
            ", ".join(filter(None, map(linked.get, ("category", "address", "area")))),
            "",
            "",
            "\n".join(titles.values()),
            f"{drawn} {span['start']} {post['tweet_id']}",
        )


def read_sheet(
    path: Path, texts_of: Callable[[list[str]], dict[str, str]], find_place: Callable[[str], str]
) -> tuple[list[Verdict], int]:
    """The posts whose rows all have a verdict, and how many others there are. Deleted posts are left out."""
    rows, faults = [], []
    for row in read_table(path, READ_COLUMNS, required=["words", "place", "verdict", "key"]).to_pylist():
        cells = {name: typed_text(row[name] or "") for name in READ_COLUMNS}
        if key := re.fullmatch(r"(measure|top|improve) (\S+) ([\d.e-]+) (\d+) (.+)", cells["key"]):
            drawn = dict(zip(("queue", "stratum", "share", "start", "tweet_id"), key.groups(), strict=True))
            rows.append(cells | drawn | {"line": row["line"]})
        elif any(cells.values()):
            faults.append((row["line"], "its key is missing or changed. To add a name, copy the post's row."))

    texts = texts_of([row["tweet_id"] for row in rows])
    verdicts, unfinished = [], 0
    for tweet_id, group in groupby(sorted(rows, key=itemgetter("tweet_id")), itemgetter("tweet_id")):
        own, spans = list(group), list[Span]()
        if tweet_id not in texts:
            continue
        if not all(row["verdict"] for row in own):
            unfinished += 1
            continue
        for row in own:
            try:
                spans += _spans(row, texts[tweet_id], spans, find_place)
            except ValueError as fault:
                faults.append((row["line"], str(fault)))
        verdicts.append(msgspec.convert(own[0] | {"spans": spans}, Verdict, strict=False))
    if faults:
        lines = [f"{path}, line {line}: {fault}" for line, fault in sorted(faults)[:MAX_FAULTS_SHOWN]]
        raise DlocrlError("\n".join([*lines, "Nothing was saved."]))
    return verdicts, unfinished


def _spans(row: Row, text: str, earlier: Sequence[Span], find_place: Callable[[str], str]) -> list[Span]:
    verdict, place, always = row["verdict"].lower(), row["place"], row["always"].lower()
    if verdict not in (*YES, *ANSWER_OF_WORDS):
        raise ValueError(
            f"the verdict is {verdict!r}. Correct the row and say yes, or use one of: {VERDICTS}."
        )
    if always not in YES + NO:
        raise ValueError("always takes yes, or nothing.")
    answer = ANSWER_OF_WORDS.get(verdict) or ANSWER_OF_WORDS.get(place.lower())
    if not row["words"]:
        if place and answer != NOT_A_PLACE:
            raise ValueError("give the words that name the place.")
        return []
    if not (answer or place):
        raise ValueError(f"give the place, or one of: {', '.join(ANSWER_OF_WORDS)}.")
    bracketed = re.search(r"\[(\w+)\]$", place)
    answer = answer or find_place(bracketed[1] if bracketed else place)

    # A spreadsheet may change the line ends and spaces in a cell.
    pattern = r"\s+".join(map(re.escape, row["words"].split()))
    taken = [span for span in earlier if span.answer != NOT_A_PLACE != answer]
    found = [
        match.span()
        for match in re.finditer(pattern, text, re.IGNORECASE)
        if all(match.end() <= span.start or span.end <= match.start() for span in taken)
    ]
    if not found:
        raise ValueError(f"{printable(row['words'])!r} is not in the post, or overlaps another of its rows.")
    start, end = min(found, key=lambda span: abs(span[0] - int(row["start"])))
    return [Span(start, end, answer, is_rule=always in YES)]
