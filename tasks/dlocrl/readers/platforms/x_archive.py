"""X's personal archive, which keeps the author and the text of long posts in files of their own."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from dlocrl.readers.containers import Member, members
from dlocrl.readers.json_records import SCRIPT_PREFIX, Found, Json, first_object, json_records, path
from dlocrl.readers.platforms.base import escaped
from dlocrl.readers.records import Reject
from dlocrl.readers.text import as_utf8
from dlocrl.readers.times import as_time
from dlocrl.readers.values import as_text

_CUT = re.compile(r"(?s)(?!RT @).{200,}…(?:\s*https://t\.co/\w+)*")
_NOTE_MISSING = "some long posts stay cut short: note-tweet.js is not with them, or lacks their text."
_account_id, _note_text = path("account.accountId"), path("noteTweet.core.text")
_note_time = path("noteTweet.createdAt")
_versions = path("edit_info.initial.editTweetIds edit_info.edit.editControlInitial.editTweetIds")


class Archive:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.warnings: list[str] = []

    def records(self, member: Member) -> Iterator[Found | Reject]:
        """The member's posts and deletions in the form of API v1.1. Other members hold likes and settings."""
        if not re.fullmatch(r"(community_|deleted_)?tweets?(_\d+_\d+)?", name := _script_name(member)):
            yield 1, {"data": []}, 0
            return
        for found in json_records(member):
            if isinstance(found, Reject):
                yield found
            else:
                post = first_object(found[1].get("tweet")) or found[1]
                is_deleted = name.startswith("deleted")
                yield found[0], {"delete": {"status": post}} if is_deleted else self._whole(post), found[2]

    def _whole(self, post: Json) -> Json:
        post = {"user": {"id_str": self._author}, "edit_history": {"edit_tweet_ids": _versions(post)}} | post
        text = post.get("full_text")
        # A note shares no id with its post, only its time and how it starts.
        if isinstance(text, str) and (len(text) > 100 or "…" in text) and (start := _letters(text)[:-1]):
            notes = [note for note in self._notes.get(start[:20], ()) if note[0].startswith(start)]
            (second,) = _seconds([post.get("created_at")]) if notes else (0,)
            gap, note = min(((abs(at - second), note) for _, at, note in notes), default=(0, ""))
            if note and gap <= 60:
                return post | {"full_text": escaped(note)}
            if _CUT.fullmatch(text):
                self.warnings[:] = [_NOTE_MISSING]
        return post

    @cached_property
    def _author(self) -> Any:
        return next(filter(None, map(_account_id, self._companions)), None)

    @cached_property
    def _notes(self) -> dict[str, list[tuple[str, int, str]]]:
        """Each long post's letters, time and text, by its first 20 letters."""
        records = [record for record in self._companions if isinstance(_note_text(record), str)]
        notes = defaultdict(list)
        for text, second in zip(map(_note_text, records), _seconds(map(_note_time, records)), strict=True):
            notes[_letters(text)[:20]].append((_letters(text), second, text))
        return notes

    @cached_property
    def _companions(self) -> list[Json]:
        """The records of account.js and note-tweet.js, from the same zip or from beside a loose file."""
        is_loose = not next(members(self._file)).name
        folder = self._file.parent
        files = [*folder.glob("account.js*"), *folder.glob("note-tweet*.js*")] if is_loose else [self._file]
        return [
            found[1]
            for file in files
            for member in map(as_utf8, members(file))
            if _script_name(member) in ("account", "note_tweet")
            for found in json_records(member)
            if not isinstance(found, Reject)
        ]


def _script_name(member: Member) -> str:
    return script[1].decode() if (script := SCRIPT_PREFIX.match(member.head)) else ""


def _letters(text: str) -> str:
    """The text without links, handles and punctuation, in which a post and its note may differ."""
    return re.sub(r"https?://\S+|@\w+|\W", "", html.unescape(text))


def _seconds(times: Iterable[object]) -> list[int]:
    return [time // 10**6 for time in as_time(as_text(list(times))).cast(pa.int64()).fill_null(0).to_pylist()]
