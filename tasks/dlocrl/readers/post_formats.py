"""The JSON forms of a post. A new one is a `PostFormat` here and a branch for it in `envelopes.contents`."""

import re
from typing import NamedTuple

from dlocrl.readers.json_records import Getter, Json, first_object, objects, path


class PostFormat(NamedTuple):
    """How to get each field from a record. The names are headers that a loose table may have too."""

    tweet_id: Getter
    text: Getter
    created_at: Getter
    author_id: Getter
    lat: Getter
    lon: Getter
    lang: Getter
    source: Getter
    retweeted_id: Getter
    retweeted_author_id: Getter
    truncated: Getter = lambda post: None


_v2_text = path("note_tweet.text note_post.text text")
_v2_references = path("referenced_tweets referenced_posts")
_graphql_note = path("note_tweet.note_tweet_results.result.text")
_graphql_short_text = path("legacy.full_text")
_graphql_id = path("rest_id legacy.id_str")
_graphql_author = path("legacy.user_id_str core.user_results.result.rest_id")
_graphql_retweeted = path("legacy.retweeted_status_result.result.tweet legacy.retweeted_status_result.result")
_scraped_content = path("rawContent content")
_scraped_lat, _scraped_lon = path("coordinates.latitude"), path("coordinates.longitude")


def _v1_is_truncated(post: Json) -> str | None:
    if isinstance(original := post.get("retweeted_status"), dict):
        post = original
    return (
        "true" if post.get("truncated") and "extended_tweet" not in post and "full_text" not in post else None
    )


def v2_original(post: Json) -> Json:
    for reference in objects(_v2_references(post)):
        if reference.get("type") in ("retweeted", "reposted"):
            return reference
    return {}


def _escaped(text: object) -> object:
    """Long posts arrive unescaped. Escaping them lets one decoding serve every row."""
    return text.replace("&", "&amp;") if isinstance(text, str) else text


def _graphql_original(post: Json) -> Json:
    return first_object(_graphql_retweeted(post))


def _graphql_text(post: Json) -> object:
    return _escaped(_graphql_note(post)) or _graphql_short_text(post)


def _scraped_text(post: Json) -> object:
    text = _scraped_content(post)
    # Links and leading handles do not count towards the 280 characters of a short post.
    is_long = isinstance(text, str) and len(re.sub(r"https?://\S+|@\w+|&\w+;", "", text)) > 280
    return _escaped(text) if is_long else text


def _unless_place(get: Getter) -> Getter:
    """Where a post has a place and no point, snscrape gives a corner of the place's box as its point."""
    return lambda post: None if post.get("place") and "id_str" not in post else get(post)


V1 = PostFormat(
    tweet_id=path("id_str id"),
    text=path(
        "retweeted_status.extended_tweet.full_text retweeted_status.full_text retweeted_status.text "
        "extended_tweet.full_text full_text text"
    ),
    created_at=path("created_at"),
    author_id=path("user.id_str user.id"),
    lat=path("coordinates.coordinates.1 geo.coordinates.0"),
    lon=path("coordinates.coordinates.0 geo.coordinates.1"),
    lang=path("lang"),
    source=path("source"),
    retweeted_id=path("retweeted_status.id_str retweeted_status.id"),
    retweeted_author_id=path("retweeted_status.user.id_str retweeted_status.user.id"),
    truncated=_v1_is_truncated,
)
V2 = PostFormat(
    tweet_id=path("id"),
    text=lambda post: _v2_text(v2_original(post)) or _v2_text(post),
    created_at=path("created_at"),
    author_id=path("author_id author.id"),
    lat=path("geo.coordinates.coordinates.1"),
    lon=path("geo.coordinates.coordinates.0"),
    lang=path("lang"),
    source=path("source"),
    retweeted_id=lambda post: v2_original(post).get("id"),
    retweeted_author_id=lambda post: v2_original(post).get("author_id"),
)
GRAPHQL = PostFormat(
    tweet_id=_graphql_id,
    text=lambda post: _graphql_text(_graphql_original(post)) or _graphql_text(post),
    created_at=path("legacy.created_at"),
    author_id=_graphql_author,
    lat=path("legacy.coordinates.coordinates.1 legacy.geo.coordinates.0"),
    lon=path("legacy.coordinates.coordinates.0 legacy.geo.coordinates.1"),
    lang=path("legacy.lang"),
    source=path("source legacy.source"),
    retweeted_id=lambda post: _graphql_id(_graphql_original(post)),
    retweeted_author_id=lambda post: _graphql_author(_graphql_original(post)),
)
SCRAPED = PostFormat(
    tweet_id=path("id_str id"),
    text=lambda post: _scraped_text(first_object(post.get("retweetedTweet"))) or _scraped_text(post),
    created_at=path("date"),
    author_id=path("user.id_str user.id"),
    lat=_unless_place(_scraped_lat),
    lon=_unless_place(_scraped_lon),
    lang=path("lang"),
    source=path("sourceLabel"),
    retweeted_id=path("retweetedTweet.id"),
    retweeted_author_id=path("retweetedTweet.user.id"),
)
