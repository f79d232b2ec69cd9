"""Makes posts of a chunk of columns. Loose tables, tools' exports and mapped JSON all end here."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.readers import limits, printed
from dlocrl.readers.platforms.x_notices import superseded
from dlocrl.readers.points import point_fields, read_points
from dlocrl.readers.records import Chunk, spellings
from dlocrl.readers.times import as_time
from dlocrl.readers.values import (
    as_flag,
    as_id,
    as_number,
    as_text,
    content_ids,
    each_distinct,
    extract,
    first_item,
    is_rounded,
    is_stated,
    is_too_long,
    joined,
    matches,
    not_blank,
    only,
    unescape,
    where,
)
from dlocrl.schema.inputs import NOTICES, POSTS

FIELDS = {
    "tweet_id": spellings("status_id tweet_id tweet.id twitter_id post_id id_str id _id"),
    "link": spellings("tweet_url twitter_url status_url tweet_link permalink url link"),
    "text": spellings(
        "extended_tweet.full_text note_tweet.text full_text text tweet_text tweet raw_content content "
        "tweet_content post_text long_object.body body"
    ),
    "retweeted_text": spellings(
        "retweeted_status.extended_tweet.full_text retweeted_status.full_text retweeted_status.text "
        "retweet.full_text retweet.text retweet_text retweeted_tweet.raw_content retweeted_tweet.content "
        "retweeted_tweet.text sourcetweet_text referenced_tweets.text "
        "object.long_object.body object.body"
    ),
    "created_at": spellings(
        "created_at tweet_created tweet_created_at unix_timestamp timestamp_utc created_utc datetime "
        "timestamp _timestamp timestamp_ms created date_created posted_at posted_time published_at "
        "tweet_time date_posted post_date tweet_date date time"
    ),
    "time_of_day": spellings("time"),
    "author_id": spellings(
        "author_id user_id_str user_id user.id_str user.id author.id author.id_str from_user_id_str actor.id"
    ),
    **point_fields(
        "geo tweet post geo. coordinates. location.",
        lat="coordinates.coordinates.1 geo.coordinates.0",
        lon="coordinates.coordinates.0 geo.coordinates.1",
        lon_lat="geo.coordinates.coordinates coords_coords",
        lat_lon="geo_coords geo.coordinates tweet_coord",
    ),
    "lang": spellings("lang language tweet_language twitter_lang"),
    "source": spellings("source_label source_name source tweet_client_name generator.display_name"),
    "is_retweet": spellings("is_retweet retweet"),
    # The slip in reweet_id is that of older twarc and Hydrator.
    "retweeted_id": spellings(
        "retweeted_id retweet_id reweet_id retweet_status_id retweeted_status_id "
        "referenced_tweets.retweeted.id retweeted_status.id_str retweeted_status.id retweet.id "
        "retweeted_tweet.id retweet_tweet_id"
    ),
    "retweeted_author_id": spellings(
        "retweeted_author_id retweeted_user_id retweet_user_id user_rt_id retweeted_status.user.id_str "
        "retweeted_status.user.id retweet.author.id retweet_author_id retweeted_tweet.user.id "
        "retweeted_tweet.author.id retweet_or_quote_user_id sourcetweet_author_id "
        "referenced_tweets.author_id object.actor.id"
    ),
    # Some tools keep the original of a retweet and of a quote in the same columns, and say which it is.
    "relation": spellings("tweet_type sourcetweet_type referenced_tweets.type verb"),
    "related_id": spellings("retweet_or_quote_id sourcetweet_id referenced_tweets.id object.id"),
    "platform": spellings("platform"),
    "edited_at": spellings("edited_at"),
    "versions": spellings(
        "edit_history_tweet_ids edit_history_post_ids edit_history.edit_tweet_ids edit_state.edit_tweet_ids"
    ),
    "server_id": spellings("server_id"),
}
# Columns that tell one tool's export from another's, and those that only such an export gives meaning to.
BY_TOOL = spellings(
    "timezone place place.coordinates parsed_created_at user_created_at __twarc.version truncated "
    "rendered_content place.full_name"
)

NO_ID = "the post has no id"
LOST_ID = "the id was rounded, by a spreadsheet or a float, and no link restores it"

# A column named platform may also hold "iOS", which must not change an id.
_PLATFORMS = ["bluesky", "mastodon", "reddit", "telegram", "instagram", "facebook", "threads", "tiktok"]
_HANDLE = r"/(?P<value>\w+)/status/"
_SHORT_POST_CHARS = 280
_ESCAPE = r"\\(?:u[0-9a-f]{4}|x[89a-f][0-9a-f])|<U\+[0-9A-F]{4,8}>"


def read_post_columns(
    chunk: Chunk, times: pa.Array, platform: str, is_typed: bool, derive_ids: bool
) -> tuple[pa.Table, pa.Table]:
    """The sound posts, and the notices that their edits imply. Other rows join the chunk's rejects.

    A loose table has no `platform`. Ids in a typed format are trusted.
    """
    is_marked, original, original_author = _original(chunk)
    text = _text(chunk, is_marked, not platform)
    is_hydrator = chunk.has(["usercreatedat"]) and chunk.has(["tweeturl"])
    authors = chunk.get("author_id", as_id)
    if is_hydrator and not chunk.keys("author_id"):  # It writes no id, and its column of handles twice.
        authors = pc.utf8_lower(extract(chunk.pick(["tweeturl"], feeds="author_id"), _HANDLE))
    if (is_author_lost := is_rounded(authors)).true_count:
        chunk.warnings.append(
            "some author ids were rounded, so those posts have no author. Export ids as text."
        )
        authors = only(pc.invert(is_author_lost), authors)
    ids, is_lost = _ids(chunk, is_typed)
    if derive_ids and ids.null_count:
        ids = pc.coalesce(ids, content_ids(authors, times, text))
    is_twint = chunk.has(["timezone"]) and chunk.has(["tweet"])
    lat, lon = _points(chunk, is_twint, is_hydrator)
    apps = chunk.pick(() if is_twint else chunk.keys("source"), feeds="source")
    if is_too_long(apps := each_distinct(apps, _app_name, pa.string()), limits.NAME_CHARS).true_count:
        chunk.warnings.append(f"some apps' names were cut to {limits.NAME_CHARS} characters.")
        apps = pc.utf8_slice_codeunits(apps, 0, limits.NAME_CHARS)
    named = pc.utf8_lower(chunk.get("platform"))
    named = only(pc.is_in(named, pa.array(_PLATFORMS)), named)
    columns = {
        "tweet_id": _prefixed(named, ids),
        "created_at": times,
        "author_id": _prefixed(named, authors),
        "text": text,
        "lat": lat,
        "lon": lon,
        "lang": pc.utf8_lower(chunk.get("lang")),
        "is_retweet": pc.or_(is_marked, matches(text, r"^RT ?@\w")),
        "retweeted_id": _prefixed(named, original),
        "retweeted_author_id": _prefixed(named, original_author),
        "source": apps,
        "platform": named.fill_null(platform or "x"),
        "edited_at": chunk.get("edited_at", as_time),
        "server_id": chunk.get("server_id" if platform else ""),
        "line": pa.array(chunk.lines, pa.int64()),
    }
    faults = {
        # Only X puts a link in the text of a picture with no words. Apify pads a dump with posts numbered -1.
        "": pc.or_kleene(pc.and_(text.is_null(), platform not in ("", "x")), pc.equal(ids, "-1")),
        "the post has no text": text.is_null(),
        LOST_ID: pc.and_(is_lost, ids.is_null()),
        NO_ID: ids.is_null(),
        f"the id is longer than {limits.ID_CHARS} characters": is_too_long(ids),
        f"the text is longer than {limits.TEXT_CHARS:,} characters": is_too_long(text, limits.TEXT_CHARS),
    }
    posts = pa.table(columns, schema=POSTS.arrow)
    return chunk.keep(posts, faults), _edits(chunk, posts)


def _edits(chunk: Chunk, posts: pa.Table) -> pa.Table:
    """Notices that retire the earlier versions of edited posts.

    X gives each version an id. Elsewhere the id stays, and a repost's text is as new as its original's.
    """
    chains = chunk.get("versions", joined)
    chains = chains.filter(matches(chains, r"\d\D+\d")).to_pylist()
    rows = [{"tweet_id": old} for chain in chains for old in superseded(re.findall(r"\d[\d.eE+]*", chain))]
    edited = posts.filter(pc.field("edited_at").is_valid() & pc.field("tweet_id").is_valid())
    for row in edited.select(["tweet_id", "retweeted_id", "edited_at"]).to_pylist():
        rows.append({"tweet_id": row["retweeted_id"] or row["tweet_id"], "edited_at": row["edited_at"]})
    return pa.Table.from_pylist([row | {"kind": "edit"} for row in rows], NOTICES.arrow)


def _prefixed(platforms: pa.Array, ids: pa.Array) -> pa.Array:
    if platforms.null_count == len(platforms):
        return ids
    bare = only(pc.invert(matches(ids, ":")), ids)
    return pc.coalesce(pc.binary_join_element_wise(platforms, bare, ":"), ids)


def _original(chunk: Chunk) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Whether the file marks each post as a retweet, and of which post and author."""

    def stated(values: pa.Array) -> pa.Array:
        """The ids in a column, where 0, -1 and False mean that there is no original."""
        ids = as_id(first_item(values))
        return only(matches(ids, r"^[1-9]|^[a-z]+:"), ids)

    def usable(ids: pa.Array) -> pa.Array:
        if (is_lost := is_rounded(ids := only(is_marked, ids))).true_count:
            chunk.warnings.append("some originals' ids were rounded, so deleting them spares their retweets.")
        return only(pc.invert(is_lost), ids)

    relations = pc.utf8_lower(chunk.get("relation", first_item))
    posts = chunk.get("retweeted_id", stated)
    is_marked = pc.or_(pc.is_in(relations, pa.array(["retweet", "retweeted", "share"])), posts.is_valid())
    is_marked = pc.or_(is_marked, as_flag(chunk.get("is_retweet")))
    posts = pc.coalesce(posts, chunk.get("related_id", stated))
    return is_marked, usable(posts), usable(chunk.get("retweeted_author_id", stated))


def _text(chunk: Chunk, is_retweet: pa.Array, is_loose: bool) -> pa.Array:
    def unless_missing(values: pa.Array) -> pa.Array:
        """The text, or null for a marker such as "NA". Only in the last text column is that a post."""
        first = first_item(values)
        return pc.coalesce(only(first.is_valid(), as_text(values)), first)

    keys = chunk.keys("text")
    longer = chunk.pick(keys[:-1], unless_missing, "text")
    text = pc.coalesce(longer, chunk.pick(keys[-1:], not_blank, "text"))
    if "fulltext" in keys and "text" in keys:
        # Some scrapers put a long post in text, and only its start in fullText.
        whole = chunk.pick(["text"], not_blank)
        bar = pc.max_element_wise(pc.utf8_length(text), _SHORT_POST_CHARS)
        text = pc.coalesce(only(pc.greater(pc.utf8_length(whole), bar), whole), text)
    if chunk.keys("retweeted_text"):
        is_retweet = pc.or_(is_retweet, matches(text, r"^RT ?@\w"))
        text = pc.coalesce(only(is_retweet, chunk.get("retweeted_text", unless_missing)), text)
    text = unescape(_unprinted(chunk, text) if is_loose else text)
    # The flag stays set where the whole text came with the post.
    flagged = text.filter(as_flag(chunk.first(["truncated"])))
    if pc.and_not(matches(flagged, r"…|\.\.\."), is_too_long(flagged, 140)).true_count:
        chunk.warnings.append("some posts were cut to 140 characters when they were collected, and stay so.")
    return text


def _unprinted(chunk: Chunk, text: pa.Array) -> pa.Array:
    """The texts decoded, where a script saved them as `b'…'` or twarc-csv as JSON strings."""
    is_twarc = chunk.has(spellings("__twarc.version referenced_tweets.retweeted.id"))
    if not (is_twarc or matches(text, rf"""^b['"]|^".*\\|{_ESCAPE}""").true_count):
        return text
    has_escape, count = matches(text, _ESCAPE), len(text) - text.null_count
    is_bytes, is_json = matches(text, r"""^b(?:'.*'|".*")$"""), matches(text, '^".*"$')
    # A post may itself be in quotes, so one with no escape in it counts only if the whole column is so.
    is_column = count in (is_bytes.true_count, is_json.true_count)
    is_printed = pc.and_(pc.or_(is_bytes, is_json), pc.or_(has_escape, is_column))
    if is_twarc:
        text = pc.if_else(is_printed, text, pc.replace_substring(text, r"\n", "\n"))
    text = where(is_printed, text, lambda cells: each_distinct(cells, printed.literal, pa.string()))
    if has_escape.true_count and matches(text, _ESCAPE).true_count:
        chunk.warnings.append(
            r"some texts hold escapes such as \u2019 or <U+2019>, which stay. Export them as UTF-8."
        )
    return text


def _ids(chunk: Chunk, is_typed: bool) -> tuple[pa.Array, pa.Array]:
    """Usable ids, and which of the others were rounded."""
    # In a spreadsheet that has a tweet_id, a column named id is a row number.
    keys = chunk.keys("tweet_id")[: None if is_typed else 1]
    ids = chunk.pick(keys, as_id, "tweet_id")
    is_lost = is_rounded(ids)
    if not is_typed:
        # Saved again as plain numbers, rounded ids end in zeros. One such id may be chance; a column is not.
        is_long, is_zeroed = matches(ids, r"^\d{17,}$"), matches(ids, r"^\d{15}00+$")
        if is_zeroed.true_count == is_long.true_count >= 3:
            is_lost = pc.or_(is_lost, is_zeroed)
    usable = only(pc.invert(pc.or_(is_lost, matches(ids, r"\s|^#+$"))), ids)
    if not chunk.keys("link"):
        return usable, is_lost
    linked = chunk.get("link", lambda links: extract(as_text(links), r"/status(?:es)?/(?P<value>\d{1,20})"))
    # MongoDB numbers its own documents.
    if (not keys and linked.null_count < len(linked) / 2) or keys == ["_id"]:
        return pc.coalesce(linked, usable), is_lost
    # The link may be one that the post shares, so it must agree with the digits that are left of the id.
    is_doubtful = pc.or_(is_lost, matches(ids, r"^\d{15,}0$"))
    digits = pc.utf8_length(pc.replace_substring_regex(only(is_doubtful, ids), r"[eE].*|\D", ""))
    tolerance = pc.power(10.0, pc.subtract(1, pc.min_element_wise(digits, 14, skip_nulls=False)))
    gap = pc.abs(pc.subtract(as_number(ids), as_number(linked)))
    is_restored = pc.less(gap, pc.multiply(tolerance, as_number(linked)))
    return pc.coalesce(only(is_restored, linked), usable), is_lost


def _points(chunk: Chunk, is_twint: bool, is_hydrator: bool) -> tuple[pa.Array, pa.Array]:
    is_twarc = chunk.has(["parsedcreatedat"])
    if chunk.keys("coordinates") and (is_hydrator or is_twarc):
        chunk.fields = {**chunk.fields, "lon_lat": ("coordinates",)}
    elif is_twint:
        chunk.fields = {**chunk.fields, "lat_lon": (*chunk.keys("lat_lon"), "place.coordinates")}
    lat, lon = read_points(chunk)
    if chunk.has(["renderedcontent"]):
        # Beside a place, snscrape's point may be a corner of the place's box. Only twscrape writes id_str.
        has_place = chunk.pick(["place", "place.fullname"], is_stated).is_valid()
        is_exact = pc.or_(pc.invert(has_place), chunk.pick(["idstr"]).is_valid())
        return only(is_exact, lat), only(is_exact, lon)
    return lat, lon


def _app_name(source: str) -> str:
    """The name without the link that the API wraps it in."""
    return source.removesuffix("</a>").rpartition('">')[2]
