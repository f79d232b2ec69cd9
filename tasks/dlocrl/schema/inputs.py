"""What the readers yield, whatever the format of the file."""

import pyarrow as pa

from dlocrl.schema.declaration import TIMESTAMP, Column, Table, point_columns

_LINE = Column(
    "line",
    pa.int64(),
    "Where the record starts in its file or archive member: a line, or its place in a sheet, table or array.",
    is_required=True,
)
_AUTHOR_ID = Column("author_id", pa.string(), "The id of the author, where the file gives it.")
PLATFORM = Column(
    "platform", pa.string(), "`x`, `bluesky`, `mastodon`, `reddit`, `telegram` or a table's word.", True
)
EDITED_AT = Column(
    "edited_at", TIMESTAMP, "When the text was last edited, where an edit keeps the post's id."
)
SERVER_ID = Column("server_id", pa.string(), "A second id, by which Mastodon's streams name a deleted post.")

POSTS = Table(
    "posts",
    "The posts of a dump, before duplicates and deletions are removed.",
    (
        Column("tweet_id", pa.string(), "The id of the post.", is_required=True),
        Column("created_at", TIMESTAMP, "When it was written, to the second."),
        _AUTHOR_ID,
        Column("text", pa.string(), "The full text, with HTML entities decoded.", is_required=True),
        *point_columns("the post's exact point"),
        Column("lang", pa.string(), "The language, as the file gives it."),
        Column("is_retweet", pa.bool_(), "Whether the text is someone else's.", is_required=True),
        Column("retweeted_id", pa.string(), "The id of a retweet's original, where the file gives it."),
        Column("retweeted_author_id", pa.string(), "The author of that original, where the file gives it."),
        Column("source", pa.string(), "The name of the app that sent it."),
        PLATFORM,
        EDITED_AT,
        SERVER_ID,
        _LINE,
    ),
)

NOTICE_KINDS = ("delete", "withheld", "edit", "author", "scrub_geo")

NOTICES = Table(
    "notices",
    "What must go: a post (`delete`, `withheld`), its older text (`edit`), an account's posts, or points.",
    (
        Column("kind", pa.string(), "What is asked.", is_required=True, values=NOTICE_KINDS),
        Column("tweet_id", pa.string(), "The post. In a `scrub_geo` with an author, the last one to clear."),
        _AUTHOR_ID,
        Column(
            "edited_at", TIMESTAMP, "In an `edit`, the version from which the post stays. Null keeps none."
        ),
    ),
)

REJECTS = Table(
    "rejects",
    "Records that could not be used.",
    (
        _LINE,
        Column("reason", pa.string(), "Why. It never quotes the record.", is_required=True),
    ),
)

VENUES = Table(
    "venues",
    "The records of a venue list, before they are merged into profiles.",
    (
        Column("venue_id", pa.string(), "The list's own id, or one made from the name and place.", True),
        Column("name", pa.string(), "The main name.", is_required=True),
        Column("aliases", pa.list_(pa.string()), "Other names, sorted.", is_required=True),
        Column("category", pa.string(), "The list's own word for the main category."),
        Column("address", pa.string(), "The street address."),
        *point_columns("the venue"),
        Column("tips", pa.list_(pa.string()), "Visitors' tips.", is_required=True),
        Column("visit_count", pa.int64(), "Check-ins, as the list counts them."),
        Column("visitor_count", pa.int64(), "Distinct visitors, as the list counts them."),
        Column("tip_count", pa.int64(), "Tips, as the list counts them."),
        Column("rating_count", pa.int64(), "Ratings, as the list counts them."),
        Column("is_closed", pa.bool_(), "Whether it has closed for good.", is_required=True),
        Column("wikidata", pa.string(), "Its Wikidata id or, failing that, its Wikipedia page."),
        Column("area", pa.string(), "The suburb or district that the list puts it in."),
        _LINE,
    ),
)
