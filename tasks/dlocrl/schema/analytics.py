"""The analysts' views, as `sql/analytics/` makes them."""

import pyarrow as pa

from dlocrl.schema.declaration import Column, Table, point_columns
from dlocrl.schema.views import VIEWS

MENTIONS_VIEW = next(view for view in VIEWS if view.name == "mentions")

LOCAL_DAY = Column("local_day", pa.date32(), "The day in the city's time zone.")
POI_ID = Column("poi_id", pa.string(), "The venue, as in `pois`.")
NAME = Column("name", pa.string(), "Its name in the current catalogue; null if it has left the catalogue.")
CATEGORY = Column("category", pa.string(), "The kind of place.")
CHAIN = Column("chain", pa.string(), "The chain's name.")
AUTHOR_COUNT = Column(
    "author_count", pa.int64(), "Distinct authors, without retweets. A tweet with no author counts as one."
)
COUNTS = (AUTHOR_COUNT, Column("mention_count", pa.int64(), "Mentions, without retweets."))
LINKED_COUNT = Column("linked_count", pa.int64(), "Those mentions that are linked to one venue.")

ORIGINAL_MENTIONS = Table(
    "original_mentions",
    "`mentions` without retweets, ready for counting people by day.",
    (
        *MENTIONS_VIEW.columns,
        Column(
            "author_key", pa.uint64(), "A hash of the author, or of the tweet if it has none. Count this."
        ),
        LOCAL_DAY,
    ),
)

TABLES = (
    ORIGINAL_MENTIONS,
    Table(
        "top_venues",
        "Venues, by how many people named them.",
        (
            POI_ID,
            NAME,
            CATEGORY,
            *COUNTS,
            Column("address", pa.string(), "Its address, where known."),
            CHAIN,
            *point_columns("the venue"),
        ),
    ),
    Table(
        "top_chains",
        "Chains, by how many people named them, whether or not the branch is known.",
        (CHAIN, *COUNTS, LINKED_COUNT),
    ),
    Table("top_categories", "Kinds of place, by how many people named one.", (CATEGORY, *COUNTS)),
    Table(
        "venue_pairs",
        "Two venues named in one tweet. Each pair appears once.",
        (
            POI_ID,
            NAME,
            Column("other_poi_id", pa.string(), "The other venue."),
            Column("other_name", pa.string(), "The other venue's name."),
            AUTHOR_COUNT,
            Column("tweet_count", pa.int64(), "Tweets that name both, without retweets."),
            Column("distance_m", pa.float64(), "The distance between them, in metres."),
        ),
    ),
    Table(
        "daily_mentions",
        "The whole city's mentions on each day. Tweets with no time are left out.",
        (LOCAL_DAY, *COUNTS, LINKED_COUNT),
    ),
    Table(
        "daily_venues",
        "Each venue's mentions on each day that it was named.",
        (LOCAL_DAY, POI_ID, NAME, *COUNTS),
    ),
    Table(
        "venue_spikes",
        "Days on which at least five people, and three times as many as expected, named a venue.",
        (
            LOCAL_DAY,
            POI_ID,
            NAME,
            AUTHOR_COUNT,
            Column(
                "expected_count",
                pa.float64(),
                "The daily mean over the 28 days before, at least 7 of which must have data."
                " It is scaled up on a day when the rest of the city is busier too.",
            ),
            Column("score", pa.float64(), "The excess over the square root of (expected + 1); at least 4."),
        ),
    ),
)
