"""Recognising the tweets that apps write for a visit, and cutting them into comment and place.

The patterns run in RE2, whose time is linear in the text. What the place holds besides a name (locality,
handle, event) cannot be told from one tweet, so `sql/catalog/sightings.sql` decides that over all of them.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_LINK = r"(?: \[pic\]:?)? +https?://"
_DASH_LINK = r"(?: \[pic\])? [—–] +https?://"
_COMMENT = r"(?P<comment>.*)"
_PLACE = r"(?P<place>.+?)"

# The first pattern that matches wins. Path and Yelp imitate Foursquare, and a comment may begin "I'm at".
FORMS: tuple[tuple[str, str], ...] = (
    ("yelp", rf"^I (?:just )?checked in at {_PLACE} (?:on|sur) #Yelp"),
    ("yelp", rf"^{_COMMENT}\(@ {_PLACE}\) (?:on|sur) #Yelp"),
    ("yelp", rf"^{_PLACE} (?:on|sur) #Yelp ?: (?P<comment>.*?){_LINK}"),
    ("path", rf"^{_COMMENT}\((?:with [^()]+ )?at {_PLACE}\){_DASH_LINK}"),
    ("path", rf"^(?:With .+? at|At) {_PLACE}{_DASH_LINK}"),
    ("shout", rf"^{_COMMENT}\(@ {_PLACE}\)(?:{_LINK}|\s*$)"),
    ("shout", rf"^{_COMMENT}\(at (?P<place>[^()]*@\w.*?)\){_LINK}"),
    ("at", rf"^I(?:['’]m| was) at {_PLACE}{_LINK}"),
    ("at", r"^I['’]m at (?P<place>.+ (?:\([^()]+, [A-Z]{2}\)|in [^()]+, [A-Z]{2})(?: w/ .+?)?)\s*$"),
    ("mayor", rf"^I just (?:became|ousted .+? as) the mayor of {_PLACE} on @foursquare"),
    ("tip", rf"^[\"“]{_COMMENT}[\"”] @ {_PLACE}: https?://\S+ #foursquare"),
    (
        "first",
        rf"^(?:Checking in at|First of my friends to check into) {_PLACE}(?: for the first time)?!{_LINK}",
    ),
    ("untappd", rf"^(?:{_COMMENT} - )?Drinking an? .+ by .+? (?:@|at) {_PLACE} [—–-] +https?://"),
    ("other", rf"^(?:I (?:just )?c|Just c|C)hecked in at {_PLACE}{_LINK}"),
    ("instagram", rf"^Just posted a (?:photo|video) +@ {_PLACE}{_LINK}"),
    ("instagram", r"^(?:(?P<comment>.*?)\s)?@ (?P<place>[^\s#@][^#\n]{0,99}?) +https?://\S+\s*$"),
)
# Foursquare tags a check-in with the venue's own point; the other apps give the phone's.
FOURSQUARE_FORMS = ("at", "shout", "mayor", "first")

_TWITTER_CLIENT = r"(?i)(?:^|>)(?:twitter (?:for|web)|mobile web|tweetdeck|web$)"
_ANY_FORM = "(?s)" + "|".join(f"(?:{pattern})" for _, pattern in FORMS)
_COMPANY = r" w/ (?:@\w+|\d+ others?)(?:(?:,| and| &)? (?:@\w+|\d+ others?))*$"
_PARTS = pa.schema(
    [("row", pa.int64()), ("form", pa.string()), ("comment", pa.string()), ("place", pa.string())]
)


def is_checkin(texts: pa.Array) -> pa.BooleanArray:
    """Whether an app wrote each text for a visit by its own author, which a retweet is not."""
    is_template = pc.match_substring_regex(texts, _ANY_FORM).fill_null(False)
    is_retweet = pc.match_substring_regex(texts.filter(is_template), r"(?:^|\s)RT @\w")
    return pc.replace_with_mask(is_template, is_template, pc.invert(is_retweet))


def split_checkins(texts: pa.Array) -> pa.Table:
    """One row for each check-in among `texts`: its index, its form, the comment or null, and the place."""
    rows = np.flatnonzero(is_checkin(texts))
    texts = texts.take(rows).cast(pa.string())
    parts = [_PARTS.empty_table()]
    for form, pattern in FORMS:
        # Matching is many times cheaper than capturing.
        is_form = np.asarray(pc.match_substring_regex(texts, f"(?s){pattern}"), dtype=bool)
        if is_form.any():
            parts.append(_capture(form, pattern, texts.filter(is_form), rows[is_form]))
            texts, rows = texts.filter(~is_form), rows[~is_form]
    return pa.concat_tables(parts).sort_by("row")


def _capture(form: str, pattern: str, texts: pa.Array, rows: pa.Array) -> pa.Table:
    groups = pc.extract_regex(texts, f"(?s){pattern}")
    comments = pa.nulls(len(texts), pa.string())
    if "comment" in groups.type.names:
        trimmed = pc.utf8_trim_whitespace(pc.struct_field(groups, "comment"))
        comments = pc.if_else(pc.equal(trimmed, ""), comments, trimmed)
    places = pc.replace_substring_regex(pc.struct_field(groups, "place"), _COMPANY, "")
    return pa.table([rows, pa.repeat(form, len(texts)), comments, pc.utf8_trim_whitespace(places)], _PARTS)


def checkins_among(posts: pa.Table) -> pa.Table:
    """The check-ins of a table of posts, as rows of `parsed_checkins`."""
    posts = posts.filter(pc.invert(posts["is_retweet"].fill_null(False)))
    parts = split_checkins(posts["text"].combine_chunks())
    posts = posts.take(parts["row"])
    # Twitter's own clients write no templates: a person typed or pasted this, wherever they were.
    is_typed = pc.match_substring_regex(posts["source"], _TWITTER_CLIENT).fill_null(False)
    is_exact = pc.and_not(pc.is_in(parts["form"], pa.array(FOURSQUARE_FORMS)), is_typed)
    checkins = pa.table(
        {name: posts[name] for name in ("tweet_id", "author_id", "created_at", "lat", "lon")}
        | {name: parts[name] for name in ("form", "comment", "place")}
        | {"is_exact": is_exact}
    )
    return checkins.filter(pc.invert(pc.and_(is_typed, pc.equal(parts["form"], "instagram"))))
