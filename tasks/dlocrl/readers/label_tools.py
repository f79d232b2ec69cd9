"""Takes the exports of Label Studio, doccano and Prodigy, and offsets in UTF-16 units or bytes."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from dlocrl.readers import limits, printed
from dlocrl.readers.containers import Member
from dlocrl.readers.json_records import Found, Json, first_object, objects, path
from dlocrl.readers.records import Reject, header_key
from dlocrl.readers.tables import Headers, table_chunks

_SPAN_KEYS = ("spans", "entities", "label", "labels", "ner", "annotations")
_start, _end = path("start start_offset"), path("end end_offset")
_kind = path("labels.0 label type")
_CODE_POINTS, _UTF16 = "code points", "UTF-16 units"
_ENCODINGS = {_UTF16: "utf-16-le", "UTF-8 bytes": "utf-8"}
_FITS = 2
# Thai, Lao, Burmese, Khmer, Chinese, Japanese, and Korean, whose particles join the name before them.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\ud7a3]")


def with_mentions(record: Json) -> Json:
    """A tool's record as our own, with spans only. Empty if nobody has labelled it, or it was turned down."""
    if "mentions" in map(header_key, record) and "annotation_id" not in record:
        return record
    if isinstance(record.get("data"), dict) and "annotations" in record:
        return _label_studio_task(record)
    if record.get("answer") in ("reject", "ignore"):
        return {}
    if "text" not in record and isinstance(record.get("data"), str):  # doccano before 1.6
        record = record | {"text": record["data"]}
    # Label Studio names the field as its project does.
    keys = [
        key
        for key in (record if "annotation_id" in record else _SPAN_KEYS)
        if isinstance(record.get(key), list)
    ]
    if not (keys or record.get("answer") == "accept" or record.get("annotation_id")):
        return record
    spans: list[Any] = next(
        (record[key] for key in keys if record[key] and _start(_span(record[key][0])) is not None), []
    )
    if not spans and "annotation_id" not in record and any(record[key] for key in keys):
        return record  # Labels of the whole text.
    return _spans_only({key: record[key] for key in record if key not in keys}, spans)


def table_records(member: Member) -> Iterator[Found | Reject]:
    """Label Studio's CSV, which prints the spans into a cell."""
    known = ("annotationid", "tweetid", "text", *_SPAN_KEYS)
    for chunk in table_chunks(member, Headers(known, {"text": ["text"], "label": _SPAN_KEYS})):
        yield from chunk.rejects
        wanted = (["annotationid"], ["tweetid"], ["text"], _SPAN_KEYS)
        rows = zip(chunk.lines, *(chunk.first(keys).to_pylist() for keys in wanted), strict=True)
        for line, annotation, tweet_id, text, cell in rows:
            if (spans := printed.parse(cell or "[]")) is None:
                yield Reject(line, f"the spans are {printed.UNREADABLE}")
            else:
                yield line, _spans_only({"id": tweet_id, "text": text}, spans) if annotation else {}, 0


def _label_studio_task(task: Json) -> Json:
    done = [one for one in objects(task["annotations"]) if not one.get("was_cancelled")]
    if not done:
        return {}
    chosen = next((one for one in done if one.get("ground_truth")), done[-1])
    values = [first_object(result.get("value")) for result in objects(chosen.get("result"))]
    texts = [value for value in task["data"].values() if isinstance(value, str)]
    fields = {"id": task.get("id")} | task["data"] | ({"text": texts[0]} if len(texts) == 1 else {})
    return _spans_only(fields, [value for value in values if "start" in value and "labels" in value])


def _spans_only(record: Json, spans: list[Any]) -> Json:
    mentions = [
        {"start": _start(span), "end": _end(span), "kind": str(_kind(span) or ""), "text": span.get("text")}
        for span in map(_span, spans)
    ]
    return record | {"mentions": mentions, "has_links": False}


def _span(span: object) -> Json:
    if isinstance(span, list):
        return dict(zip(("start", "end", "label"), span, strict=False))
    return first_object(span)


def move_to_code_points(records: list[Json]) -> list[str]:
    """Rewrite offsets that were counted in another unit, and return the names of those units.

    Most spans fit their words in just one unit. Where they do not, a record follows its file.
    """
    doubtful, votes = [], Counter[str]()
    for record in records:
        text, given = record["text"] or "", record.get("mentions")
        if not text.isascii() and len(text) <= limits.TEXT_CHARS and given and given == objects(given):
            readings = {_CODE_POINTS: given} | {
                unit: [_recounted(text, mention, encoding) for mention in given]
                for unit, encoding in _ENCODINGS.items()
            }
            grades = {unit: min(_grade(text, one) for one in spans) for unit, spans in readings.items()}
            doubtful.append((record, readings, grades))
            votes.update(unit for unit in grades if grades[unit] == max(grades.values()))
    of_file = max([_CODE_POINTS, *_ENCODINGS], key=votes.__getitem__)
    moved = set()
    for record, readings, grades in doubtful:
        # Bytes differ from code points in most texts, so one record may fit them by chance.
        unit = max((of_file, _CODE_POINTS, _UTF16), key=lambda unit: grades[unit] == _FITS)
        if readings[unit] != record["mentions"]:
            record["mentions"] = readings[unit]
            moved.add(unit)
    return sorted(moved)


def _recounted(text: str, mention: Json, encoding: str) -> Json:
    """An offset inside a character becomes -1, and one outside the text stays."""
    encoded, unit_bytes, moved = text.encode(encoding), len(" ".encode(encoding)), dict(mention)
    for edge in ("start", "end"):
        if 0 <= (at := _offset(mention, edge) * unit_bytes) <= len(encoded):
            try:
                moved[edge] = len(encoded[:at].decode(encoding))
            except UnicodeDecodeError:
                moved[edge] = -1
    return moved


def _grade(text: str, mention: Json) -> int:
    """`_FITS`, or 1 for a span within a script that has no spaces to show where its words end, or else 0."""
    start, end = _offset(mention, "start"), _offset(mention, "end")
    is_possible = 0 <= start < end <= len(text) and _UNSPACED.search(text, start, end)
    return _FITS if fits(text, mention) else int(bool(is_possible))


def _offset(mention: Json, edge: str) -> int:
    written = str(mention.get(edge)).removesuffix(".0")
    return int(written) if written.isdecimal() and len(written) < 10 else -1


def fits(text: str, mention: Json) -> bool:
    start, end = _offset(mention, "start"), _offset(mention, "end")
    if not 0 <= start < end <= len(text):
        return False
    words = text[start:end]
    if isinstance(stated := mention.get("text"), str):
        # Label Studio writes a line break in a span as a backslash and an n.
        return words.replace("\\n", " ").split() == stated.replace("\\n", " ").split()
    is_cut = any(0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in (start, end))
    return not is_cut and words == words.strip() and max(words[0], words[-1]) <= "\uffff"
