"""Reads labelled tweets, from JSON lines or CoNLL, and checks that their spans are sound."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits
from dlocrl.readers.conll import NO_POS_TAG, NO_TAG, conll_records
from dlocrl.readers.containers import Member
from dlocrl.readers.files import Batch, read_file
from dlocrl.readers.json_records import (
    NOT_AN_OBJECT,
    Found,
    Json,
    batched,
    encode,
    flat_columns,
    is_json,
    json_chunk,
    json_records,
)
from dlocrl.readers.points import PointColumns, read_points
from dlocrl.readers.post_columns import AUTHOR, ID, TEXT
from dlocrl.readers.records import Reject, header_key, reject_table
from dlocrl.readers.values import as_id, is_rounded, not_blank, only
from dlocrl_models.labels import LabelledTweet

_POINT = PointColumns()
_KINDS = ("venue", "area", "street")
_NO_MENTIONS = "the record has no list of mentions (write [] for none)"
_WANTED = "Labels are JSON lines with text and mentions, or CoNLL."
_REFUSALS = dict.fromkeys(
    (_NO_MENTIONS, NO_TAG, NOT_AN_OBJECT), ("not_labels", f"it holds no labels. {_WANTED}")
) | {NO_POS_TAG: ("not_labels", "it holds no tags. Write a token, a tab and its tag on each line.")}

Records = Iterator[Found | Reject]


@dataclass(kw_only=True)
class LabelFile(Batch):
    tweets: list[LabelledTweet]

    @property
    def kept(self) -> int:
        return len(self.tweets)


def read_labels(path: Path) -> LabelFile:
    """A tweet with a bad mention is rejected whole: without it, the tweet would teach that it names none."""
    return read_labelled(path, label_records, _place_mention, _KINDS)


def label_records(member: Member) -> Records:
    return json_records(member) if is_json(member) else conll_records(member)


def read_labelled(
    path: Path,
    records: Callable[[Member], Records],
    mention: Callable[[Json, object], Json],
    kinds: tuple[str, ...] = (),
) -> LabelFile:
    """`mention` cleans a mention, given its record's `has_links`. A linked one must be of `kinds`, if any."""
    parts = list(read_file(path, _Reader(records, mention, kinds).read, _REFUSALS))
    return LabelFile(
        tweets=[tweet for part in parts for tweet in part.tweets],
        rejects=pa.concat_tables([part.rejects for part in parts] or [reject_table([])]),
        warnings=[text for part in parts for text in part.warnings],
    )


@dataclass
class _Reader:
    records: Callable[[Member], Records]
    mention: Callable[[Json, object], Json]
    kinds: tuple[str, ...]
    _uses: Counter[str] = field(default_factory=Counter)

    def read(self, member: Member) -> Iterator[LabelFile]:
        if member.kind != "text":
            raise RefusedFileError("not_labels", f"it is a table. {_WANTED}")
        for batch in batched(self.records(member)):
            rows = [(row[0], row[1]) for row in batch if not isinstance(row, Reject)]
            rejects = [row for row in batch if isinstance(row, Reject)]
            chunk = json_chunk(flat_columns([row for _, row in rows], ID + AUTHOR + TEXT + _POINT.keys), rows)
            tweets, warnings = [], list[str]()
            ids = chunk.pick(ID, as_id)
            columns = (
                only(pc.invert(is_rounded(ids)), ids),
                chunk.pick(AUTHOR, as_id),
                chunk.pick(TEXT, not_blank),
            )
            cleaned = (column.to_pylist() for column in (*columns, *read_points(chunk, _POINT, warnings)))
            for (line, record), tweet_id, author_id, text, lat, lon in zip(rows, *cleaned, strict=True):
                try:
                    tweet = self._tweet(record, tweet_id, text, lat, lon)
                    tweets.append(msgspec.structs.replace(tweet, author_id=author_id))
                except (ValueError, msgspec.ValidationError) as fault:
                    rejects.append(Reject(line, str(fault), encode(record), tweet_id, author_id))
            yield LabelFile(tweets=tweets, rejects=reject_table(rejects), warnings=warnings)

    def _tweet(
        self, record: Json, tweet_id: str | None, text: str | None, lat: float | None, lon: float | None
    ) -> LabelledTweet:
        record = _with_plain_keys(record)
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
                self.mention(_with_plain_keys(item), has_links) if isinstance(item, dict) else item
                for item in record["mentions"]
            ],
        }
        whole = fields | {"text": text, "lat": lat, "lon": lon, "has_links": has_links}
        tweet = _checked(msgspec.convert(whole, LabelledTweet, strict=False), self.kinds)
        self._uses[key] += 1
        return tweet


def _with_plain_keys(record: Json) -> Json:
    """Keys in any case or spacing. A null is the same as no key."""
    fields = {"haslinks": "has_links", "poiid": "poi_id", "latitude": "lat", "longitude": "lon", "lng": "lon"}
    keys = (header_key(key[:100]) for key in record)
    return {
        fields.get(key, key): value
        for key, value in zip(keys, record.values(), strict=True)
        if value is not None
    }


def _place_mention(mention: Json, has_links: object) -> Json:
    mention.pop("title", None)
    if isinstance(venues := mention.get("venues"), list):
        mention["venues"] = [
            _with_plain_keys(venue) if isinstance(venue, dict) else venue for venue in venues
        ]
    if isinstance(mention.get("poi_id"), int | str):
        mention["poi_id"] = str(mention["poi_id"]).strip() or None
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
