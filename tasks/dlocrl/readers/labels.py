"""Reads labelled tweets, from JSON lines or CoNLL, and checks that their spans are sound."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.conll import NO_POS_TAG, NO_TAG, conll_records
from dlocrl.readers.containers import Member, members
from dlocrl.readers.files import Batch, read_file
from dlocrl.readers.json_records import NOT_AN_OBJECT, Found, Json, is_json, json_records, objects
from dlocrl.readers.label_tools import fits, move_to_code_points, table_records, with_mentions
from dlocrl.readers.layout import Layout, Usage, usage_of
from dlocrl.readers.nested import record_chunk
from dlocrl.readers.points import POINT_FIELDS, read_points
from dlocrl.readers.post_columns import FIELDS
from dlocrl.readers.records import Reject, header_key, reject_table
from dlocrl.readers.text import as_utf8
from dlocrl.readers.values import as_id, id_of, is_rounded, not_blank, only
from dlocrl.schema.catalog import POI_KINDS
from dlocrl.settings import USUAL_COLUMNS
from dlocrl_models.labels import LabelledTweet

_LAYOUT = Layout(
    {name: FIELDS[name] for name in ("tweet_id", "author_id", "text")} | POINT_FIELDS, USUAL_COLUMNS
)
_NO_MENTIONS = "the record has no list of mentions (write [] for none)"
_WANTED = (
    "Labels are JSON lines with text and mentions, CoNLL, or from Label Studio, doccano or Prodigy. "
    "NEEL's files need tabs, and their ids whole."
)
_REFUSALS = dict.fromkeys(
    (_NO_MENTIONS, NO_TAG, NOT_AN_OBJECT), ("not_labels", f"it holds no labels. {_WANTED}")
) | {NO_POS_TAG: ("not_labels", "it holds no tags. Write a token, a tab and its tag on each line.")}

Records = Iterator[Found | Reject]


@dataclass(kw_only=True)
class LabelFile(Batch):
    tweets: list[LabelledTweet]

    @property
    def counts(self) -> dict[str, int]:
        return {"Labelled tweets": len(self.tweets)}


def read_labels(path: Path) -> LabelFile:
    """Labelled places. A tweet with a bad mention is rejected whole, or it would teach a missed name."""
    return read_labelled(path, label_records, _place_mention, POI_KINDS)


def label_records(member: Member) -> Records:
    is_table = re.match(rb"(?i)[^\n]*\bannotation.?id\b", member.head)
    if not (is_json(member) or is_table):
        return conll_records(member)
    records = json_records(member) if is_json(member) else table_records(member)
    return (one if isinstance(one, Reject) else (one[0], with_mentions(one[1]), one[2]) for one in records)


def holds_labels(path: Path) -> bool:
    """Whether a span is marked in one of the file's first records."""
    with suppress(RefusedFileError):
        for member in islice(map(as_utf8, members(path)), 1):
            first = islice(label_records(member), 200) if member.kind == "text" else ()
            mentions = (objects(one[1].get("mentions")) for one in first if not isinstance(one, Reject))
            return any("start" in _with_plain_keys(mention) for found in mentions for mention in found)
    return False


def read_labelled(
    path: Path,
    records: Callable[[Member], Records],
    mention: Callable[[Json, object], Json],
    kinds: tuple[str, ...] = (),
) -> LabelFile:
    """The labelled tweets that `records` finds in the file.

    `mention` cleans a mention, given its record's `has_links`. If there are `kinds`, the mentions of a tweet
    with links must be of those.
    """
    parts = list(read_file(path, _Reader(records, mention, kinds).read, _REFUSALS))
    return LabelFile(
        tweets=[tweet for part in parts for tweet in part.tweets],
        rejects=pa.concat_tables([part.rejects for part in parts] or [reject_table([])]),
        skipped=sum(part.skipped for part in parts),
        warnings=[text for part in parts for text in part.warnings],
        usage=parts[0].usage if parts else Usage(),
    )


@dataclass
class _Reader:
    records: Callable[[Member], Records]
    mention: Callable[[Json, object], Json]
    kinds: tuple[str, ...]
    _uses: Counter[str] = field(default_factory=Counter)

    def read(self, member: Member) -> Generator[LabelFile, None, None]:
        if member.kind != "text":
            raise RefusedFileError("not_labels", f"it is a table. {_WANTED}")
        found = self.records(member)
        records = list(islice(found, limits.LEADING_REJECTS))
        # A dump of posts is refused without being held whole.
        objects_read = (one[1] for one in records if not isinstance(one, Reject))
        if any(not record or "mentions" in _with_plain_keys(record) for record in objects_read):
            records += found
        rejects = [one for one in records if isinstance(one, Reject)]
        rows = [(one[0], one[1]) for one in records if not isinstance(one, Reject) and one[1]]
        skipped = len(records) - len(rows) - len(rejects)
        chunk = _LAYOUT.applied(record_chunk(rows, _LAYOUT.wanted))
        ids, texts = chunk.get("tweet_id", as_id), chunk.get("text", not_blank).to_pylist()
        lat, lon = read_points(chunk)
        columns = {"id": only(pc.invert(is_rounded(ids)), ids), "author_id": chunk.get("author_id", as_id)}
        fields = pa.table(columns | {"lat": lat, "lon": lon}).to_pylist()
        labelled = [
            _with_plain_keys(record) | known | {"text": text}
            for (_, record), known, text in zip(rows, fields, texts, strict=True)
        ]
        for unit in move_to_code_points(labelled):
            chunk.warnings.append(f"its offsets count {unit}, and were moved to code points.")
        tweets = []
        for line, record in zip(chunk.lines, labelled, strict=True):
            try:
                tweets.append(self._tweet(record))
            except (ValueError, msgspec.ValidationError) as fault:
                rejects.append(Reject(line, str(fault)))
        chunk.used |= {("mentions", key): None for key in ("mentions", "haslinks") if key in chunk.headers}
        yield LabelFile(
            tweets=tweets,
            rejects=reject_table(rejects),
            skipped=skipped,
            warnings=chunk.warnings,
            usage=usage_of(chunk),
        )

    def _tweet(self, record: Json) -> LabelledTweet:
        tweet_id, text = record["id"], record["text"]
        if not isinstance(record.get("mentions"), list):
            raise ValueError(_NO_MENTIONS)
        if text is None or len(text) > limits.TEXT_CHARS:
            raise ValueError(f"the text is empty, or longer than {limits.TEXT_CHARS:,} characters")
        if tweet_id in self._uses:
            raise ValueError("an earlier record has the same id")
        key = tweet_id or "c" + hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
        has_links = record.get("has_links", True)
        fields = {
            "id": f"{key}-{self._uses[key]}" if key in self._uses else key,
            "mentions": [
                self.mention(item, has_links) if isinstance(item, dict) else item
                for item in record["mentions"]
            ],
        }
        tweet = _checked(msgspec.convert(record | fields, LabelledTweet, strict=False), self.kinds)
        if any(
            isinstance(one.get("text"), str) and not fits(text, one) for one in objects(record["mentions"])
        ):
            raise ValueError("a span's offsets do not give its own text: count them in code points")
        self._uses[key] += 1
        return tweet


def _with_plain_keys(record: Json) -> Json:
    """The record with its keys spelt as `LabelledTweet` spells them, and without its nulls."""
    fields = {"haslinks": "has_links", "poiid": "poi_id", "latitude": "lat", "longitude": "lon", "lng": "lon"}
    keyed = ((header_key(key), value) for key, value in record.items() if value is not None)
    plain = {fields.get(key, key): value for key, value in keyed}
    for key in ("mentions", "venues"):
        if isinstance(items := plain.get(key), list):
            plain[key] = [_with_plain_keys(one) if isinstance(one, dict) else one for one in items]
    return plain


def _place_mention(mention: Json, has_links: object) -> Json:
    mention.pop("title", None)
    if (poi_id := id_of(mention.get("poi_id"))) or mention.get("poi_id") == "":
        mention["poi_id"] = (poi_id or "").strip() or None
    if has_links and isinstance(mention.get("kind"), str):
        mention["kind"] = mention["kind"].strip().lower()
    return mention


def _checked(tweet: LabelledTweet, kinds: tuple[str, ...]) -> LabelledTweet:
    mentions = tuple(sorted(tweet.mentions, key=lambda mention: mention.start))
    for mention in mentions:
        if not (
            0 <= mention.start < mention.end <= len(tweet.text)
            and tweet.text[mention.start : mention.end].strip()
        ):
            raise ValueError(
                f"the span {mention.start} to {mention.end} is blank or outside the text's {len(tweet.text)} "
                "code points"
            )
        if kinds and tweet.has_links and mention.kind not in kinds:
            raise ValueError(f"a mention's kind is not one of {', '.join(kinds)}")
        if not all(abs(venue.lat) <= 90 and abs(venue.lon) <= 180 for venue in mention.venues):
            raise ValueError("a venue's point is out of range")
    for left, right in pairwise(mentions):
        if left.end > right.start:
            raise ValueError(f"the spans that start at {left.start} and {right.start} overlap")
    return msgspec.structs.replace(tweet, mentions=mentions)
