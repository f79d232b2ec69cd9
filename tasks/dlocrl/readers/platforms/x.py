"""The JSON forms of a post on X. Their ids are kept bare."""

import re
from collections.abc import Callable
from typing import Any, TypedDict

import msgspec

from dlocrl.readers.json_records import Getter, Json, first_object, objects, path
from dlocrl.readers.platforms.base import Contents, Other, PostFormat, Skip, escaped

_V2_ONLY = frozenset(
    {"referenced_tweets", "referenced_posts", "note_tweet", "note_post"}
    | {"edit_history_tweet_ids", "edit_history_post_ids", "public_metrics"}
)
OWN_POINT = frozenset({"lat", "latitude", "Lat", "Latitude"})
_v2_text = path("note_tweet.text note_post.text text")
_v2_references = path("referenced_tweets referenced_posts")
_graphql_note = path("note_tweet.note_tweet_results.result.text")
_graphql_short_text = path("legacy.full_text")
_graphql_id = path("rest_id legacy.id_str")
_graphql_author = path("legacy.user_id_str core.user_results.result.rest_id")
_graphql_retweeted = path("legacy.retweeted_status_result.result.tweet legacy.retweeted_status_result.result")
_scraped_content = path("rawContent content")


def contents(record: Json) -> Contents:
    if "rest_id" in record and not isinstance(record.get("tweet"), dict):
        yield _GRAPHQL if record.get("__typename") != "User" else Other.UNKNOWN, record
    elif "renderedContent" in record or record.get("_type") == "snscrape.modules.twitter.Tweet":
        yield _SCRAPED, record
    elif str(record.get("__typename")).startswith(("TweetTombstone", "TweetUnavailable")):
        yield Skip(), record


def api_format(record: Json) -> PostFormat | None:
    """What is less clearly from the API is read as a loose table: slower, but it knows more spellings."""
    if ("text" in record or "full_text" in record) and OWN_POINT.isdisjoint(record):
        if type(record.get("user")) is dict and "created_at" in record:
            return V1 if "id_str" in record or "id" in record else None
        if "id" in record and "text" in record and not _V2_ONLY.isdisjoint(record):
            return _V2
    return None


def v2_original(post: Json) -> Json:
    for reference in objects(_v2_references(post)):
        if reference.get("type") in ("retweeted", "reposted"):
            return reference
    return {}


def _graphql_original(post: Json) -> Json:
    return first_object(_graphql_retweeted(post))


def _graphql_text(post: Json) -> object:
    return escaped(_graphql_note(post)) or _graphql_short_text(post)


def _scraped_text(post: Json) -> object:
    text = _scraped_content(post)
    # Links and leading handles do not count towards the 280 characters of a short post.
    is_long = isinstance(text, str) and len(re.sub(r"https?://\S+|@\w+|&\w+;", "", text)) > 280
    return escaped(text) if is_long else text


def _unless_place(paths: str) -> Getter:
    """Where a post has a place and no point, snscrape gives a corner of the place's box as its point."""
    get = path(paths)
    return lambda post: None if post.get("place") and "id_str" not in post else get(post)


V1 = PostFormat(
    "X API v1.1",
    "x",
    tweet_id="id_str id",
    text="retweeted_status.extended_tweet.full_text retweeted_status.full_text retweeted_status.text "
    "extended_tweet.full_text full_text text",
    created_at="created_at",
    author_id="user.id_str user.id",
    lat="coordinates.coordinates.1 geo.coordinates.0",
    lon="coordinates.coordinates.0 geo.coordinates.1",
    lang="lang",
    source="source",
    retweeted_id="retweeted_status.id_str retweeted_status.id",
    retweeted_author_id="retweeted_status.user.id_str retweeted_status.user.id",
    edit_history_tweet_ids="edit_history.edit_tweet_ids",
    truncated="retweeted_status.truncated truncated",
)
_V2 = PostFormat(
    "X API v2",
    "x",
    tweet_id="id",
    text=lambda post: _v2_text(v2_original(post)) or _v2_text(post),
    created_at="created_at",
    author_id="author_id author.id",
    lat="geo.coordinates.coordinates.1",
    lon="geo.coordinates.coordinates.0",
    lang="lang",
    source="source",
    retweeted_id=lambda post: v2_original(post).get("id"),
    retweeted_author_id=lambda post: v2_original(post).get("author_id"),
    edit_history_tweet_ids="edit_history_tweet_ids edit_history_post_ids",
)
_GRAPHQL = PostFormat(
    "X GraphQL",
    "x",
    tweet_id=_graphql_id,
    text=lambda post: _graphql_text(_graphql_original(post)) or _graphql_text(post),
    created_at="legacy.created_at",
    author_id=_graphql_author,
    lat="legacy.coordinates.coordinates.1 legacy.geo.coordinates.0",
    lon="legacy.coordinates.coordinates.0 legacy.geo.coordinates.1",
    lang="legacy.lang",
    source="source legacy.source",
    retweeted_id=lambda post: _graphql_id(_graphql_original(post)),
    retweeted_author_id=lambda post: _graphql_author(_graphql_original(post)),
    edit_history_tweet_ids="edit_control.edit_control_initial.edit_tweet_ids edit_control.edit_tweet_ids",
)
_SCRAPED = PostFormat(
    "snscrape or twscrape",
    "x",
    tweet_id="id_str id",
    text=lambda post: _scraped_text(first_object(post.get("retweetedTweet"))) or _scraped_text(post),
    created_at="date",
    author_id="user.id_str user.id",
    lat=_unless_place("coordinates.latitude"),
    lon=_unless_place("coordinates.longitude"),
    lang="lang",
    source="sourceLabel",
    retweeted_id="retweetedTweet.id",
    retweeted_author_id="retweetedTweet.user.id",
    edit_history_tweet_ids="editState.editTweetIds",
)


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
    """Just what `V1`, `_V2` and `api_format` look at: a twentieth of a full post."""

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
    edit_history: Any
    public_metrics: _Unread | None
    lat: Any
    latitude: Any
    Lat: Any
    Latitude: Any
    data: "list[_ApiRecord] | _ApiRecord"
    includes: _Includes


_decode_api = msgspec.json.Decoder(_ApiRecord).decode


def decoder_for(head: bytes) -> Callable[[bytes], Any]:
    """Records from elsewhere would only be decoded twice."""
    is_from_api = any(f'"{key}"'.encode() in head for key in ("id_str", *_V2_ONLY))
    return _decode_posts if is_from_api else msgspec.json.decode


def _decode_posts(text: bytes) -> Any:
    """Decodes only the fields that are needed, if the record proves to be from the API."""
    try:
        record: Any = _decode_api(text)
    except msgspec.ValidationError:
        return msgspec.json.decode(text)
    if api_format(record):
        return record
    page = objects(record.get("data")) if record.keys() <= {"data", "includes"} else []
    return record if page and all(map(api_format, page)) else msgspec.json.decode(text)
