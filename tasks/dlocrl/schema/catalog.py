"""The tables of a catalogue version."""

import pyarrow as pa

from dlocrl.schema.declaration import Column, Table, flag_column, point_columns

POI_KINDS = ("venue", "area", "street")
CATEGORY_GROUPS = (
    *("food", "drink", "shops", "lodging", "sport", "transport", "parks", "culture", "education"),
    *("health", "worship", "work", "homes", "services", "area", "street", "other"),
)
ALIAS_SOURCES = ("name", "handle", "list", "code", "acronym", "variant", "partial", "comment")


def _text(name: str, description: str, is_required: bool = True) -> Column:
    return Column(name, pa.string(), description, is_required)


def _count(name: str, description: str) -> Column:
    return Column(name, pa.int64(), description, is_required=True, bounds=(0, None))


_POI_ID = _text("poi_id", "The profile's id, which stays the same when the catalogue is rebuilt.")

POIS = Table(
    "pois",
    "One profile for each real place.",
    (
        _POI_ID,
        _text("name", "The place's commonest spelling, with handles written out."),
        _text("category", "From a venue list, else from the place's chain or name.", is_required=False),
        _text("address", "From a venue list, else from check-ins of the oldest form.", is_required=False),
        *point_columns("the place"),
        _count("tip_count", "Check-in comments, plus the tips that a venue list counts."),
        _count("visitor_count", "Distinct authors of check-ins, plus the visitors that a venue list counts."),
        _count("visit_count", "Check-ins, plus the visits that a venue list counts."),
        _text("chain", "The name that the place shares with other branches.", is_required=False),
        Column(
            "kind", pa.string(), "A venue, a neighbourhood or a street.", is_required=True, values=POI_KINDS
        ),
        flag_column("is_closed", "Whether a venue list, or the name itself, says that the place has closed."),
        _text("locality", "The city that most of its check-ins give.", is_required=False),
        flag_column("is_listed", "Whether a venue list has the place; if not, only check-ins do."),
        _text("venue_id", "Its id in a venue list; the lowest, if it has several.", is_required=False),
        Column(
            "category_group",
            pa.string(),
            "The sort of place, in terms that are the same for every venue list.",
            is_required=True,
            values=CATEGORY_GROUPS,
        ),
        Column(
            "prominence",
            pa.float64(),
            "How well known the lists suggest that it is, from its category, its number of records and any"
            " Wikidata tag. An ordinary venue has 1.",
            is_required=True,
            bounds=(1, None),
        ),
        _text(
            "area",
            "Its suburb or district: from a venue list or its address, else the nearest within 10 km.",
            is_required=False,
        ),
    ),
    key=("poi_id",),
)

POI_ALIASES = Table(
    "poi_aliases",
    "The mapping dictionary: each way to write a name, with the profiles that it may mean.",
    (
        _text("alias", "The alias as it may be written."),
        _text("alias_key", "Its letters and digits in lower case, by which text is matched."),
        _POI_ID,
        Column("source", pa.string(), "How the alias was found.", is_required=True, values=ALIAS_SOURCES),
        _count(
            "mention_count",
            "Check-ins at this place that bear this name or handle, else comments that use it.",
        ),
        _count("author_count", "Distinct authors of those check-ins."),
    ),
    key=("alias_key", "poi_id", "source"),
)

POI_INVENTORY = Table(
    "poi_inventory",
    "Each full, partial and informal name once, whichever places bear it.",
    (
        _text("name", "The name as it may be written."),
        _text("name_key", "Its letters and digits in lower case; `alias_key` in `poi_aliases`."),
        flag_column("is_partial", "Whether it is only ever a part of longer names."),
        flag_column("is_informal", "Whether it is a nickname or an acronym, and no place's full name."),
        _count("poi_count", "Profiles that it may mean."),
        _count("mention_count", "The sum of `mention_count` over its rows in `poi_aliases`."),
        _count("author_count", "The sum of `author_count` over its rows in `poi_aliases`."),
    ),
    key=("name_key",),
)

POI_TIPS = Table(
    "poi_tips",
    "What people wrote at each place: check-in comments, and the tips of venue lists.",
    (
        _POI_ID,
        _text("tweet_id", "The check-in; null for a venue list's tip.", is_required=False),
        _text("author_id", "Its author, where known.", is_required=False),
        _text("text", "The comment without the app's template, or the tip."),
    ),
)

POI_VISITS = Table(
    "poi_visits",
    "The check-ins counted in each profile, so that a deletion can reach the counts.",
    (
        _POI_ID,
        _text("tweet_id", "The check-in."),
        _text("author_id", "Its author, where known.", is_required=False),
        flag_column("has_point", "Whether it came with a point."),
        flag_column("has_comment", "Whether it gave a tip."),
    ),
    key=("tweet_id",),
)

LISTED_COUNTS = Table(
    "listed_counts",
    "The part of each profile's counts that comes from venue lists.",
    (
        _POI_ID,
        _count("tip_count", "Tips."),
        _count("visitor_count", "Visitors, else ratings."),
        _count("visit_count", "Visits."),
    ),
    key=("poi_id",),
)

POI_REDIRECTS = Table(
    "poi_redirects",
    "Ids that were retired when two profiles turned out to be one place.",
    (_text("former_poi_id", "The retired id."), _POI_ID),
    key=("former_poi_id",),
)

POI_RECORDS = Table(
    "poi_records",
    "Which profile each source record has belonged to, from which the next build takes its ids.",
    (
        Column(
            "record_key", pa.uint64(), "A hash of a listed id, or of a name and a point.", is_required=True
        ),
        _POI_ID,
        Column("weight", pa.float64(), "How much the record was used.", is_required=True),
    ),
    key=("record_key",),
)

LOCALITIES = Table(
    "localities",
    "Cities, boroughs and states. They are not places of interest, and teach the recogniser what to leave.",
    (
        _text("name", "The commonest spelling."),
        _text("name_key", "Its letters and digits in lower case."),
        _count("checkin_count", "Check-ins in or at it."),
        *point_columns("the middle of its venues"),
    ),
    key=("name_key",),
)
