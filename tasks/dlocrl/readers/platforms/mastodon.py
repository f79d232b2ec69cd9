"""Mastodon: statuses, streamed events and the account archive. Only public posts are read.

A post's id is its `uri`, which is the same on every server. An author is `mastodon:name@server`.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from dlocrl.readers.containers import Member
from dlocrl.readers.json_records import Found, Json, decode_record, first_object, path
from dlocrl.readers.platforms.base import (
    Contents,
    Notice,
    Other,
    PostFormat,
    Skip,
    escaped,
    paragraphs,
    prefixed,
)
from dlocrl.readers.records import Reject
from dlocrl.readers.text import lines

_OWN_PATHS = (
    "uri",
    "url",
    "content",
    "spoiler_text",
    "visibility",
    "edited_at",
    "account.url",
    "account.acct",
)
TABLE_PATHS = ("id", "created_at", "language", *_OWN_PATHS, *(f"reblog.{name}" for name in _OWN_PATHS))

EVENT_STREAM = re.compile(rb"(?::.*\n|\s)*+event: ?[\w.]+\r?\ndata:")

_PUBLIC = ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public")
_NOT_PUBLIC = Skip("Mastodon posts that are unlisted, private or direct were skipped.")
_PROFILE = re.compile(r"https?://([^/]+)/(?:@([^/]+)|(?:.*/)?([^/]+)$)")
_status_id = path("uri url")


def _plain(warning: object, html: object) -> str:
    """The content warning, then the words. Their entities are decoded later, with every post's."""
    text = re.sub(r"(?i)<br\s*/?>|</li>", "\n", html if isinstance(html, str) else "")
    blocks = re.split(r"(?i)</?(?:p|blockquote|pre|h\d|[ou]l)\b[^<>]*>", text)
    return paragraphs(warning, *(re.sub(r"<[^<>]*>", "", block).strip() for block in blocks))


def _account(*addresses: object) -> str | None:
    """The author's id, from the first address that is of a profile or of a post under one."""
    found = next(filter(None, (_PROFILE.match(one[:500]) for one in addresses if isinstance(one, str))), None)
    return found and f"mastodon:{found[2] or found[3]}@{found[1]}".lower()


def _author(status: Json) -> str | None:
    account = first_object(status.get("account"))
    return _account(account.get("url"), account.get("uri")) or prefixed("mastodon", account.get("acct"))


def _boosted(status: Json) -> Json:
    return first_object(status.get("reblog"))


def _status_text(status: Json) -> str:
    status = _boosted(status) or status
    return _plain(escaped(status.get("spoiler_text")), status.get("content"))


def _note_author(note: Json) -> str | None:
    return _account(note["url"] if "/@" in str(note.get("url")) else None, note.get("attributedTo"))


_STATUS = PostFormat(
    "Mastodon statuses",
    "mastodon",
    tweet_id=lambda status: _status_id(status) or prefixed("mastodon", status.get("id")),
    text=_status_text,
    created_at="created_at",
    author_id=_author,
    lang="reblog.language language",
    source="application.name",
    edited_at="reblog.edited_at edited_at",
    retweeted_id=lambda status: _status_id(_boosted(status)),
    retweeted_author_id=lambda status: _author(_boosted(status)),
    server_id=lambda status: prefixed("mastodon", status.get("id")),
)
_NOTE = PostFormat(
    "a Mastodon archive",
    "mastodon",
    tweet_id="id",
    text=lambda note: _plain(note.get("summary"), note.get("content")),
    created_at="published",
    author_id=_note_author,
    lang=lambda note: next(iter(first_object(note.get("contentMap"))), None),
    edited_at="updated",
    server_id=lambda note: prefixed("mastodon", str(note.get("id")).rpartition("/")[2]),
)


def contents(record: Json) -> Contents:
    is_status = "acct" in first_object(record.get("account")) or (
        "visibility" in record and _status_id(record)
    )
    if is_status and ("content" in record or "reblog" in record):
        is_public = all(one.get("visibility", "public") == "public" for one in (record, _boosted(record)))
        yield _STATUS if is_public else _NOT_PUBLIC, record
    elif "event" in record and "payload" in record:
        yield from _event(record["event"], record["payload"], record)
    elif "actor" in record and "type" in record and "object" in record:
        yield from _activity(record)


def streamed_events(member: Member) -> Iterator[Found | Reject]:
    """Server-sent events, as `curl` saves the streaming API, in the form that its WebSocket gives them."""
    event = ""
    for line in lines(member):
        if isinstance(line, Reject):
            yield line
            continue
        field, _, value = line[1].decode(errors="replace").partition(":")
        if field == "event":
            event = value.strip()
        elif field == "data":
            yield line[0], {"event": event, "payload": value.strip()}, len(value)


def _event(event: object, payload: Any, record: Json) -> Contents:
    if event == "delete":
        yield Notice("delete", prefixed("mastodon", payload)), record
    elif event in ("update", "status.update"):
        if isinstance(payload, str):
            found = decode_record(0, payload.encode(), msgspec.json.decode)
            payload = {} if isinstance(found, Reject) else found[1]
        yield next(contents(first_object(payload)), (Other.UNKNOWN, record))
    else:
        yield Skip(), record


def _activity(activity: Json) -> Contents:
    note = first_object(activity["object"])
    if activity["type"] == "Delete":
        yield Notice("delete", note.get("id", activity["object"])), activity
    elif activity["type"] in ("Create", "Update") and note:
        audience = note.get("to", activity.get("to"))
        is_public = any(one in _PUBLIC for one in (audience if isinstance(audience, list) else [audience]))
        yield _NOTE if is_public else _NOT_PUBLIC, {"attributedTo": activity["actor"]} | note
    else:  # A boost in an archive has no text.
        yield Skip(), activity
