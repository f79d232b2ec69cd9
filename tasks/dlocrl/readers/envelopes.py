"""Tells what a JSON record holds: a post in some format, a page of them, a notice or none of these."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from dlocrl.readers import limits
from dlocrl.readers.json_records import Json, first_object, objects, path
from dlocrl.readers.platforms import bluesky, mastodon, reddit, telegram, x, x_notices
from dlocrl.readers.platforms.base import Contents, Other, Skip
from dlocrl.readers.records import header_key
from dlocrl.readers.values import id_of

_PLATFORMS = (x_notices, x, bluesky, reddit, mastodon, telegram)
_NO_POST = frozenset(
    {"limit", "hangup", "warning", "friends", "friends_str", "event", "direct_message", "disconnect", "info"}
    | {"meta", "errors", "includes", "users", "user_profile_modification", "noResults"}
)
_PAGES = (
    *("data", "statuses", "results", "tweets", "tweet"),
    *("feed", "posts", "records", "children", "orderedItems", "features"),
)
_included = path("includes.tweets includes.posts")


class TooDeepError(Exception):
    """A page is nested deeper than `limits.JSON_DEPTH`."""


def contents(record: Json, text_keys: Collection[str], depth: int = 0) -> Contents:
    """Each item in a record, with its kind. `text_keys` may hold the text of a post in no known format."""
    if known := x.api_format(record):
        yield known, record
        return
    for platform in _PLATFORMS:
        if first := next(found := platform.contents(record), None):
            yield from chain([first], found)
            return
    if record.get("type") == "Feature":
        own = {key: record.get(key) for key in ("id", "geometry")}
        yield Other.LOOSE_POST, own | first_object(record.get("properties"))
    elif _has_text(record, text_keys):
        yield Other.LOOSE_POST, record
    elif depth > limits.JSON_DEPTH:
        raise TooDeepError
    elif (items := _page_items(record)) is not None:
        if not items:
            yield Skip(), record
        for item in items:
            yield from contents(item if isinstance(item, dict) else {"item": item}, text_keys, depth + 1)
    else:
        yield Skip() if "id" not in record and _NO_POST & set(record) else Other.UNKNOWN, record


def _has_text(record: Json, keys: Collection[str], prefix: str = "") -> bool:
    return any(
        key in keys if not isinstance(value, dict) else not prefix and _has_text(value, keys, f"{key}.")
        for name, value in record.items()
        if (key := prefix + header_key(name))
    )


def _page_items(record: Json) -> list[Any] | None:
    """The records on a page of results, or None if the record is not a page."""
    if "users" in record and "data" not in record:
        return None  # academictwitteR keeps a page's includes in a file of their own.
    for key in _PAGES:
        if isinstance(items := record.get(key), list | dict):
            originals = {id_of(original.get("id")): original for original in objects(_included(record))}
            for reference in map(x.v2_original, objects(items) if originals else ()):
                reference.update(originals.get(id_of(reference.get("id")) or "", {}))
            return items if isinstance(items, list) else [items]
    found = list(_timeline_posts(record, 0))
    return found if found or "instructions" in record else None


def _timeline_posts(value: object, depth: int) -> Iterator[object]:
    """The posts in a GraphQL timeline, which nests them in many ways but always under the same key."""
    if isinstance(value, dict) and isinstance(
        found := value.get("tweet_results") or value.get("tweetResult"), dict
    ):
        yield found.get("result", {"__typename": "TweetUnavailable"})
    elif depth > limits.JSON_DEPTH:
        raise TooDeepError
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _timeline_posts(child, depth + 1)
