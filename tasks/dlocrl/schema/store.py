"""The tables of the store."""

from dataclasses import dataclass, replace

import pyarrow as pa

from dlocrl.schema.declaration import TIMESTAMP, Column, Table, point_columns
from dlocrl.schema.inputs import EDITED_AT, NOTICE_KINDS, PLATFORM, SERVER_ID

LINK_STATUSES = ("linked", "ambiguous", "nil")

TWEET_ID = Column("tweet_id", pa.string(), "The tweet's id.", is_required=True)
CREATED_AT = Column("created_at", TIMESTAMP, "When the tweet was written. Null if its dump gave no time.")
AUTHOR_ID = Column("author_id", pa.string(), "The id of the account that posted the tweet.")
IS_RETWEET = Column("is_retweet", pa.bool_(), "Whether the tweet is a retweet.", is_required=True)
RETWEETED_ID = Column("retweeted_id", pa.string(), "The id of a retweet's original, where the dump gave it.")
RETWEETED_AUTHOR_ID = Column(
    "retweeted_author_id", pa.string(), "The author of a retweet's original, likewise."
)
# What a deletion may know a post by.
_POST_KEYS = (TWEET_ID, AUTHOR_ID, RETWEETED_ID, RETWEETED_AUTHOR_ID, EDITED_AT, SERVER_ID)
POST_KEYS = pa.schema([(column.name, column.type) for column in _POST_KEYS])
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
        RETWEETED_ID,
        RETWEETED_AUTHOR_ID,
        DUMP,
        DUMP_ID,
        PLATFORM,
        EDITED_AT,
        SERVER_ID,
        Column("arrival", pa.int64(), "The version of the table that first held the tweet.", True),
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
        Column(
            "knowledge_version",
            pa.string(),
            "The knowledge base that made the row, or `none`.",
            is_required=True,
        ),
        Column("model_version", pa.string(), "The entity model that made the row.", is_required=True),
    ),
    key=("tweet_id", "char_start"),
)


@dataclass(frozen=True)
class Output:
    """What a track finds in tweets, and how that is stored."""

    table: Table
    reference_column: str
    """Holds the version of the catalogue or knowledge base."""
    link_column: str
    named_ids: str
    """An SQL list of the ids, from the catalogue or knowledge base, whose names a row holds."""

    @property
    def versions(self) -> tuple[str, str, str]:
        return self.reference_column, "model_version", "corrections"

    @property
    def stored(self) -> Table:
        """The table as stored. Each annotated tweet also has a row with no `char_start`, to mark it done."""
        bookkeeping = (
            *(column for column in _POST_KEYS if column not in self.table.columns),
            Column("has_point", pa.bool_(), "Whether the tweet had a point when it was annotated."),
            Column("corrections", pa.string(), "The fingerprint of the overrides that made the row."),
            Column("plan", pa.int64(), "The registry commit that planned the row. A later one wins."),
        )
        return replace(self.table, columns=(*self.table.columns, *bookkeeping))


MENTION_OUTPUT = Output(MENTIONS, "catalog_version", "poi_id", "[poi_id] || [c.poi_id FOR c IN candidates]")
ENTITY_OUTPUT = Output(ENTITIES, "knowledge_version", "kb_title", "[kb_title]")
OUTPUTS = (MENTION_OUTPUT, ENTITY_OUTPUT)

REJECTS = Table(
    "rejects",
    "Input rows and files that were set aside. Their content is not copied: look it up in the file.",
    (
        DUMP,
        Column("line", pa.int64(), "The line or record in that file. Null if the whole file was refused."),
        Column("reason", pa.string(), "Why it was set aside.", is_required=True),
    ),
)
STORED_REJECTS = replace(REJECTS, columns=(*REJECTS.columns, DUMP_ID))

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
        Column("notices", pa.int64(), "Notices of deletions, edits and scrubbed points."),
        Column("skipped", pa.int64(), "Other records that hold no tweet, such as rate-limit notices."),
        Column("rejected", pa.int64(), "Bad rows, listed in `rejects`."),
        Column("refusal", pa.string(), "Why the whole file was refused, if it was."),
        Column("attempt", pa.string(), "A refused file is tried again when this changes."),
    ),
)

DELETIONS = Table(
    "deletions",
    "What must stay out of every table. Only ids are kept.",
    (
        Column("kind", pa.string(), "What to remove.", True, values=(*NOTICE_KINDS, "withdrawn", "alias")),
        Column("tweet_id", pa.string(), "The tweet to delete, or the last whose point is scrubbed."),
        Column("author_id", pa.string(), "The author to forget, or whose points are scrubbed."),
        Column("edited_at", TIMESTAMP, "In an `edit`, the version from which the post stays."),
        Column(
            "reference_id",
            pa.string(),
            "A place that too few authors now name, or the post that an `alias` means.",
        ),
        Column("before_plan", pa.int64(), "Annotations that were planned before this may still name it."),
        Column("revision", pa.int64(), "The version of this table that recorded the row."),
    ),
)

_TEXT, _NUMBER = pa.string(), pa.int64()

RUNS = Table(
    "runs",
    "The last runs, and those with the latest result of a suite.",
    (
        Column("stage", _TEXT, "What ran."),
        Column("started_at", TIMESTAMP, "When it started."),
        Column("seconds", pa.float64(), "How long it took."),
        Column("is_success", pa.bool_(), "Whether it succeeded."),
        Column("summary", _TEXT, "What it did, or why it failed."),
        Column(
            "suites",
            pa.list_(
                pa.struct(
                    {
                        "name": _TEXT,
                        "checked_at": _TEXT,
                        "rows": _NUMBER,
                        "passed": _NUMBER,
                        "failed": pa.list_(_TEXT),
                    }
                )
            ),
            "The checks that it made.",
        ),
    ),
)

REGISTRY = Table(
    "registry",
    "The catalogues, knowledge bases and models that are kept, one row for each kind.",
    (
        Column("kind", _TEXT, "`catalog`, `model`, `knowledge` or `entity-model`."),
        Column("current", _TEXT, "The version in use."),
        Column(
            "artifacts",
            pa.list_(pa.struct({"version": _TEXT, "folder": _TEXT, "format": _NUMBER, "previous": _TEXT})),
            "Each kept version, oldest first, with its folder under `artifacts/<kind>/`.",
        ),
        Column(
            "pins",
            pa.list_(pa.struct({"run": _TEXT, "version": _TEXT, "expires": _NUMBER})),
            "The versions that unfinished runs have named.",
        ),
        Column("uploads", pa.list_(_TEXT), "Folders that are being written."),
        Column("generation", _NUMBER, "Counts publications, rollbacks and deletions."),
        Column("deletions_applied", _NUMBER, "The revision of `deletions` that every version obeys."),
        Column(
            "skipped_through", _NUMBER, "Tweets up to this `arrival` were annotated without such a model."
        ),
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
