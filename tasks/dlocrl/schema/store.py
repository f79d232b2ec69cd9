"""The tables that the annotate stage writes. Stored files may gain columns, and never lose or change one."""

import pyarrow as pa

from dlocrl.schema.declaration import TIMESTAMP, Column, Table, point_columns

LINK_STATUSES = ("linked", "ambiguous", "nil")
DELETION_KINDS = ("delete", "scrub_geo", "author")

TWEET_ID = Column("tweet_id", pa.string(), "The tweet's id.", is_required=True)
CREATED_AT = Column("created_at", TIMESTAMP, "When the tweet was written. Null if its dump gave no time.")
AUTHOR_ID = Column("author_id", pa.string(), "The id of the account that posted the tweet.")
IS_RETWEET = Column("is_retweet", pa.bool_(), "Whether the tweet is a retweet.", is_required=True)
POSITION = Column(
    "position", pa.int64(), "The tweet's place in its partition, in order of arrival. Never reused.", True
)
DUMP = Column("dump", pa.string(), "The name that the input file had in the inbox when it was read.", True)
DUMP_ID = Column("dump_id", pa.string(), "The SHA-256 digest of the input file.", is_required=True)
CHAR_START = Column(
    "char_start", pa.int32(), "Where the mention starts in `tweets.text`, in code points.", True, (0, None)
)
CHAR_END = Column("char_end", pa.int32(), "Where the mention ends, in code points, end excluded.", True)
MENTION = Column("mention", pa.string(), "The words that name the place, as written.", is_required=True)

TWEETS = Table(
    "tweets",
    "Every stored tweet, once.",
    (
        TWEET_ID,
        CREATED_AT,
        AUTHOR_ID,
        Column("text", pa.string(), "The full, decoded text. A retweet has the original's.", True),
        *point_columns("the tweet's own point"),
        Column("lang", pa.string(), "The language code given by the dump."),
        IS_RETWEET,
        Column("is_checkin", pa.bool_(), "Whether the text has the form of an app's check-in.", True),
        Column("source", pa.string(), "The app that posted the tweet."),
        Column("retweeted_id", pa.string(), "The id of a retweet's original, where the dump gave it."),
        Column("retweeted_author_id", pa.string(), "The author of a retweet's original, likewise."),
        DUMP,
        DUMP_ID,
        POSITION,
    ),
    key=("tweet_id",),
)

CANDIDATE_COLUMNS = (
    Column("poi_id", pa.string(), "The candidate's id in `pois`."),
    Column("poi_name", pa.string(), "The candidate's name."),
    Column("score", pa.float32(), "The linker's score, before the tweet's other places are weighed."),
    Column("probability", pa.float32(), "The final probability that the mention means this candidate."),
)

MENTIONS = Table(
    "mentions",
    "Each place named in a tweet. The place's columns are null unless `link_status` is `linked`.",
    (
        TWEET_ID,
        CREATED_AT,
        AUTHOR_ID,
        IS_RETWEET,
        CHAR_START,
        CHAR_END,
        MENTION,
        Column("confidence", pa.float32(), "The probability that the words name a place.", True, (0, 1)),
        Column(
            "link_status",
            pa.string(),
            "`linked` to one place, `ambiguous` among several, or `nil` if the catalogue has none that fits.",
            is_required=True,
            values=LINK_STATUSES,
        ),
        Column("poi_id", pa.string(), "The linked place's id in `pois`."),
        Column("poi_name", pa.string(), "The linked place's name."),
        Column("category", pa.string(), "The linked place's category."),
        *point_columns("the linked place"),
        Column("link_confidence", pa.float32(), "The probability that the link is right.", bounds=(0, 1)),
        Column("chain", pa.string(), "The chain named, even where the branch is ambiguous."),
        Column("is_changed_by_geopl", pa.bool_(), "Whether the tweet's other places changed the choice."),
        Column("catalog_version", pa.string(), "The catalogue that made the row.", is_required=True),
        Column("model_version", pa.string(), "The model that made the row.", is_required=True),
        Column(
            "candidates",
            pa.list_(pa.struct([(column.name, column.type) for column in CANDIDATE_COLUMNS])),
            "The places considered, best first.",
        ),
        POSITION,
    ),
    key=("tweet_id", "char_start"),
)

ENTITIES = Table(
    "entities",
    "Each person, company, team, product or other thing named in a tweet. Empty without an entity model.",
    (
        TWEET_ID,
        CREATED_AT,
        AUTHOR_ID,
        IS_RETWEET,
        CHAR_START,
        CHAR_END,
        Column("mention", pa.string(), "The words that name the entity, as written.", is_required=True),
        Column("type", pa.string(), "One of the types in the typed labels, in lower case.", is_required=True),
        Column("kb_title", pa.string(), "The entity's title in the knowledge base. Null if none fits."),
        Column("confidence", pa.float32(), "The probability that span and type are right.", True, (0, 1)),
        Column("knowledge_version", pa.string(), "The knowledge base that made the row.", is_required=True),
        Column("model_version", pa.string(), "The entity model that made the row.", is_required=True),
        POSITION,
    ),
    key=("tweet_id", "char_start"),
)

REJECTS = Table(
    "rejects",
    "Input rows and files that were set aside. Their content is not copied: look it up in the file.",
    (
        DUMP,
        Column("line", pa.int64(), "The line or record in that file. Null if the whole file was refused."),
        Column("reason", pa.string(), "Why it was set aside.", is_required=True),
    ),
)

DUMPS = Table(
    "dumps",
    "Each file read from `inbox/tweets`, and what became of its records when it was read.",
    (
        DUMP,
        DUMP_ID,
        Column("read_at", TIMESTAMP, "When the file was read."),
        Column("stored", pa.int64(), "Tweets that were new."),
        Column("duplicates", pa.int64(), "Tweets whose id was already stored, or came earlier in the input."),
        Column("deleted", pa.int64(), "Tweets left out because a deletion covers them."),
        Column("notices", pa.int64(), "Delete and geo-scrub notices."),
        Column("skipped", pa.int64(), "Other records that hold no tweet, such as rate-limit notices."),
        Column("rejected", pa.int64(), "Bad rows, listed in `rejects`."),
        Column("refusal", pa.string(), "Why the whole file was refused, if it was."),
        Column("alert", pa.string(), "A problem with the file that has yet to fail a run."),
        Column("attempt", pa.string(), "A refused file is tried again when this changes."),
    ),
)

DELETIONS = Table(
    "deletions",
    "What must stay out of every table. Only ids are kept.",
    (
        Column(
            "kind", pa.string(), "What to remove: a tweet, points, or an author.", True, None, DELETION_KINDS
        ),
        Column("tweet_id", pa.string(), "The tweet to delete, or the last whose point is scrubbed."),
        Column("author_id", pa.string(), "The author to forget, or whose points are scrubbed."),
    ),
)

DRIFT = Table(
    "drift",
    "A count, beside the least that earlier data makes plausible.",
    (
        Column("observed", pa.int64(), "The count.", is_required=True),
        Column("least_plausible", pa.int64(), "A lower count is a sharp change.", is_required=True),
    ),
)
