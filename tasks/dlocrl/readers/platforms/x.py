"""The JSON forms of a post on X. Their ids are kept bare."""

from collections.abc import Callable
from types import GenericAlias
from typing import Any, TypedDict

import msgspec

from dlocrl.readers.json_records import Json, first_object, objects, path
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


def contents(record: Json) -> Contents:
    if "rest_id" in record and not isinstance(record.get("tweet"), dict):
        yield _GRAPHQL if record.get("__typename") != "User" else Other.UNKNOWN, record
    elif str(record.get("__typename")).startswith(("TweetTombstone", "TweetUnavailable")):
        yield Skip(), record


def api_format(record: Json) -> PostFormat | None:
    """The API version of a post, or None if unclear. Such a post is read as a table's row."""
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


def _only(*names: str, **typed: Any) -> Any:
    """The type of an object of which msgspec decodes just these fields."""
    return TypedDict("Fields", dict.fromkeys(names, Any) | typed, total=False)  # type: ignore[operator]


def _api_post(**more: Any) -> Any:
    """What `V1`, `_V2` and `api_format` look at: a twentieth of a full post."""
    return _only(
        *("id", "id_str", "text", "full_text", "created_at", "lang", "source", "truncated", "type"),
        *("author_id", "coordinates", "geo", *OWN_POINT),
        *("edit_history", "edit_history_tweet_ids", "edit_history_post_ids"),
        **dict.fromkeys(("user", "author", "public_metrics"), _only("id", "id_str") | None),
        **dict.fromkeys(("extended_tweet", "note_tweet", "note_post"), _only("text", "full_text") | None),
        **more,
    )


_ORIGINALS = dict.fromkeys(("referenced_tweets", "referenced_posts"), GenericAlias(list, _api_post()) | None)
_POST = _api_post(**_ORIGINALS, retweeted_status=_api_post() | None)
_POSTS = GenericAlias(list, _POST)
_PAGE = {"data": _POSTS | _POST, "includes": _only(tweets=_POSTS, posts=_POSTS)}
_decode_api = msgspec.json.Decoder(_only(**_POST.__annotations__, **_PAGE)).decode


def decoder_for(head: bytes) -> Callable[[bytes], Any]:
    """The quicker decoder if the file seems to be from the API. It would decode other records twice."""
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
