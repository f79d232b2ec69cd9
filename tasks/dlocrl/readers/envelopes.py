"""Tells what a JSON record holds: a post in some format, a page of them, a notice or none of these."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple, TypedDict

import msgspec

from dlocrl.readers import limits
from dlocrl.readers.json_records import Json, objects, path
from dlocrl.readers.post_columns import TEXT
from dlocrl.readers.post_formats import GRAPHQL, SCRAPED, V1, V2, PostFormat, v2_original
from dlocrl.readers.records import header_key


class Notice(NamedTuple):
    kind: str
    tweet_id: Any
    author_id: Any


class Other(Enum):
    FLAT_POST = auto()
    NO_POST = auto()
    UNKNOWN = auto()


# Each kind of notice, with where API v1.1 and v2 put its post and its author.
_NOTICES = {
    "delete": (
        path("delete.status.id_str delete.status.id delete.tweet.id delete.post.id"),
        path("delete.status.user_id_str delete.status.user_id delete.tweet.author_id delete.post.author_id"),
    ),
    "scrub_geo": (
        path("scrub_geo.up_to_status_id_str scrub_geo.up_to_status_id scrub_geo.up_to_tweet_id"),
        path("scrub_geo.user_id_str scrub_geo.user_id scrub_geo.user.id"),
    ),
}
_V2_ONLY = frozenset(
    {"referenced_tweets", "referenced_posts", "note_tweet", "note_post"}
    | {"edit_history_tweet_ids", "edit_history_post_ids", "public_metrics"}
)
_OWN_POINT = frozenset({"lat", "latitude", "Lat", "Latitude"})
_NO_POST = frozenset(
    {"limit", "hangup", "warning", "friends", "friends_str", "event", "direct_message", "disconnect", "info"}
    | {"status_withheld", "user_withheld", "withheld", "drop", "undrop", "tweet_edit", "meta", "errors"}
    | {"includes", "users", "user_protect", "user_unprotect", "user_suspend", "user_unsuspend"}
    | {"user_delete", "user_undelete", "user_profile_modification"}
)
_PAGES = ("data", "statuses", "results", "tweets", "tweet")
_included = path("includes.tweets includes.posts")
_direct_message = path("delete.direct_message")


def contents(record: Json, depth: int = 0) -> Iterator[tuple[PostFormat | Notice | Other, Json]]:
    if known := api_format(record):
        yield known, record
    elif depth > limits.JSON_DEPTH:
        yield Other.UNKNOWN, record
    elif kind := next((kind for kind in _NOTICES if isinstance(record.get(kind), dict)), None):
        post, author = _NOTICES[kind]
        yield Other.NO_POST if _direct_message(record) else Notice(kind, post(record), author(record)), record
    elif record.get("action") == "delete":
        yield Notice("delete", record.get("id"), None), record
    elif "rest_id" in record and not isinstance(record.get("tweet"), dict):
        yield GRAPHQL if record.get("__typename") != "User" else Other.UNKNOWN, record
    elif "renderedContent" in record or record.get("_type") == "snscrape.modules.twitter.Tweet":
        yield SCRAPED, record
    elif any(header_key(key[:100]) in TEXT and not isinstance(record[key], dict) for key in record):
        yield Other.FLAT_POST, record
    elif (items := _page_items(record)) is not None:
        if not items:
            yield Other.NO_POST, record
        for item in items:
            yield from contents(item if isinstance(item, dict) else {"item": item}, depth + 1)
    elif str(record.get("__typename")).startswith("Tweet") or ("id" not in record and _NO_POST & set(record)):
        yield Other.NO_POST, record
    else:
        yield Other.UNKNOWN, record


def api_format(record: Json) -> PostFormat | None:
    """What is less clearly from the API is read as a loose table: slower, but it knows more spellings."""
    if ("text" in record or "full_text" in record) and _OWN_POINT.isdisjoint(record):
        if type(record.get("user")) is dict and "created_at" in record:
            return V1 if "id_str" in record or "id" in record else None
        if "id" in record and "text" in record and not _V2_ONLY.isdisjoint(record):
            return V2
    return None


def _page_items(record: Json) -> list[Any] | None:
    """None if the record is no envelope."""
    if "users" in record and "data" not in record:
        return None  # academictwitteR keeps a page's includes in a file of their own.
    for key in _PAGES:
        if isinstance(items := record.get(key), list | dict):
            originals = {str(original.get("id")): original for original in objects(_included(record))}
            for reference in map(v2_original, objects(items) if originals else ()):
                reference.update(originals.get(str(reference.get("id")), {}))
            return items if isinstance(items, list) else [items]
    found = list(_timeline_posts(record, 0))
    return found if found or "instructions" in record else None


def _timeline_posts(value: object, depth: int) -> Iterator[object]:
    """GraphQL timelines nest their entries in many ways, but always under the same key."""
    if isinstance(value, dict) and isinstance(
        found := value.get("tweet_results") or value.get("tweetResult"), dict
    ):
        yield found.get("result", {"__typename": "TweetUnavailable"})
    elif isinstance(value, dict | list) and depth < limits.JSON_DEPTH:
        for child in value.values() if isinstance(value, dict) else value:
            yield from _timeline_posts(child, depth + 1)


class _Who(TypedDict, total=False):
    id: Any
    id_str: Any


class _LongText(TypedDict, total=False):
    text: Any
    full_text: Any


class _Unread(TypedDict):
    pass


class _Includes(TypedDict, total=False):
    tweets: "list[_ApiRecord]"
    posts: "list[_ApiRecord]"


class _ApiRecord(_Who, _LongText, total=False):
    """Just what `V1`, `V2` and `api_format` look at: a twentieth of a full post."""

    created_at: Any
    lang: Any
    source: Any
    truncated: Any
    coordinates: Any
    geo: Any
    user: _Who | None
    extended_tweet: _LongText | None
    retweeted_status: "_ApiRecord | None"
    author: _Who | None
    author_id: Any
    type: Any
    referenced_tweets: "list[_ApiRecord] | None"
    referenced_posts: "list[_ApiRecord] | None"
    note_tweet: _LongText | None
    note_post: _LongText | None
    edit_history_tweet_ids: Any
    edit_history_post_ids: Any
    public_metrics: _Unread | None
    lat: Any
    latitude: Any
    Lat: Any
    Latitude: Any
    data: "list[_ApiRecord] | _ApiRecord"
    includes: _Includes


_decode_api = msgspec.json.Decoder(_ApiRecord).decode


def decode_posts(text: bytes) -> Any:
    """Decodes only the fields that are needed, if the record proves to be from the API."""
    try:
        record: Any = _decode_api(text)
    except msgspec.ValidationError:
        return msgspec.json.decode(text)
    if api_format(record):
        return record
    page = objects(record.get("data")) if record.keys() <= {"data", "includes"} else []
    return record if page and all(map(api_format, page)) else msgspec.json.decode(text)
