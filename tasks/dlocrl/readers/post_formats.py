"""The JSON forms of a post. A new one is a `PostFormat` here and a test for it in `envelopes.contents`."""

from typing import NamedTuple

from dlocrl.readers.json_records import Getter, Json, objects, path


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
    truncated: Getter = path("")


_v1_text = path("extended_tweet.full_text full_text text")
_v2_text = path("note_tweet.text note_post.text text")
_v2_references = path("referenced_tweets referenced_posts")
_graphql_note = path("note_tweet.note_tweet_results.result.text")
_graphql_short_text = path("legacy.full_text")
_graphql_original = path("legacy.retweeted_status_result.result.tweet legacy.retweeted_status_result.result")
_scraped_text = path("rawContent content")
_scraped_lat, _scraped_lon = path("coordinates.latitude"), path("coordinates.longitude")


def _v1_original(post: Json) -> Json:
    original = post.get("retweeted_status")
    return original if type(original) is dict and _v1_text(original) else post


def _v1_is_truncated(post: Json) -> str | None:
    post = _v1_original(post)
    return (
        "true"
        if post.get("truncated") and not (post.get("extended_tweet") or post.get("full_text"))
        else None
    )


def v2_original(post: Json) -> Json:
    for reference in objects(_v2_references(post)):
        if reference.get("type") in ("retweeted", "reposted"):
            return reference
    return {}


def _escaped(text: object) -> object:
    """Long posts arrive unescaped. Escaping them lets one decoding serve every row."""
    return text.replace("&", "&amp;") if isinstance(text, str) else text


def _graphql_text(post: Json) -> object:
    return _escaped(_graphql_note(post)) or _graphql_short_text(post)


def _scraped_original(post: Json) -> Json:
    return next(iter(objects(post.get("retweetedTweet"))), {})


def _unless_place(get: Getter) -> Getter:
    """Where a post has a place and no point, snscrape gives a corner of the place's box as its point."""
    return lambda post: None if post.get("place") and "id_str" not in post else get(post)


V1 = PostFormat(
    tweet_id=path("id_str id"),
    text=lambda post: _v1_text(_v1_original(post)),
    created_at=path("created_at"),
    author_id=path("user.id_str user.id"),
    lat=path("coordinates.coordinates.1 geo.coordinates.0"),
    lon=path("coordinates.coordinates.0 geo.coordinates.1"),
    lang=path("lang"),
    source=path("source"),
    retweeted_id=path("retweeted_status.id_str retweeted_status.id"),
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
)
GRAPHQL = PostFormat(
    tweet_id=path("rest_id legacy.id_str"),
    text=lambda post: _graphql_text(next(iter(objects(_graphql_original(post))), {})) or _graphql_text(post),
    created_at=path("legacy.created_at"),
    author_id=path("legacy.user_id_str core.user_results.result.rest_id"),
    lat=path("legacy.coordinates.coordinates.1 legacy.geo.coordinates.0"),
    lon=path("legacy.coordinates.coordinates.0 legacy.geo.coordinates.1"),
    lang=path("legacy.lang"),
    source=path("source legacy.source"),
    retweeted_id=path(
        "legacy.retweeted_status_result.result.rest_id legacy.retweeted_status_result.result.tweet.rest_id"
    ),
)
SCRAPED = PostFormat(
    tweet_id=path("id_str id"),
    text=lambda post: _scraped_text(_scraped_original(post)) or _scraped_text(post),
    created_at=path("date"),
    author_id=path("user.id_str user.id"),
    lat=_unless_place(_scraped_lat),
    lon=_unless_place(_scraped_lon),
    lang=path("lang"),
    source=path("sourceLabel"),
    retweeted_id=path("retweetedTweet.id"),
)
