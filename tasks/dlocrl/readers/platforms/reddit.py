"""Reddit: comments and submissions, as Pushshift, Arctic Shift and the API give them."""

import re
from typing import Any

from dlocrl.readers.json_records import Json, first_object, path
from dlocrl.readers.platforms.base import Contents, Notice, PostFormat, paragraphs, prefixed
from dlocrl.readers.values import id_of

TABLE_PATHS = (
    *("id", "title", "selftext", "body", "author", "created_utc", "edited", "link_id", "parent_id"),
    *("removed_by_category", "retrieved_on", "subreddit", "created"),
)

_GONE = re.compile(r"\[ ?(?:deleted|removed)(?: by [\w ]+)? ?\]", re.IGNORECASE)
_is_gone = path("_meta.was_deleted_later removed_by_category")
_retrieved_at = path("retrieved_on retrieved_utc created_utc")


def _id(thing: Json) -> str | None:
    """The id with its type, since comments and submissions are numbered apart."""
    if not (own := id_of(thing.get("id"))):
        return None
    is_comment = "title" not in thing or "link_id" in thing or "parent_id" in thing
    return f"reddit:{own}" if own.startswith(("t1_", "t3_")) else f"reddit:t{1 if is_comment else 3}_{own}"


def _author(thing: Json) -> str | None:
    name = thing.get("author")
    return prefixed("reddit", name.lower()) if isinstance(name, str) and name != "[deleted]" else None


def _crossposted(thing: Json) -> Json:
    return first_object(thing.get("crosspost_parent_list"))


def _text(thing: Json) -> str:
    thing = _crossposted(thing) or thing
    return paragraphs(*(part for part in _parts(thing) if not _GONE.fullmatch(part)))


def _parts(thing: Json) -> list[str]:
    return [thing[key] for key in ("title", "selftext", "body", "text") if isinstance(thing.get(key), str)]


def _edited_at(thing: Json) -> Any:
    """When the text was edited. For old records, which do not say, it is when they were retrieved."""
    edited = (_crossposted(thing) or thing).get("edited")
    return _retrieved_at(thing) if edited in (True, "True", "true") else edited or None


_THING = PostFormat(
    "Reddit comments and submissions",
    "reddit",
    tweet_id=_id,
    text=_text,
    created_at="created_utc created",
    author_id=_author,
    edited_at=_edited_at,
    retweeted_id=lambda thing: prefixed("reddit", thing.get("crosspost_parent")),
    retweeted_author_id=lambda thing: _author(_crossposted(thing)),
)


def contents(record: Json) -> Contents:
    is_dated = "created_utc" in record or ("created" in record and "subreddit" in record)
    if is_dated and not record.keys().isdisjoint(("title", "selftext", "body")):
        parts = _parts(record)
        # Arctic Shift keeps the text of what it later finds deleted, and puts back what returns.
        is_back = first_object(record.get("_meta")).get("was_initially_deleted")
        is_gone = any(map(_GONE.fullmatch, parts)) or (_is_gone(record) and not is_back)
        yield Notice("delete", _id(record)) if is_gone else _THING, record
