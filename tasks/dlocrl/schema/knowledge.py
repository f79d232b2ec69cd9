"""The tables of a knowledge base version."""

import pyarrow as pa

from dlocrl.schema.declaration import Column, Table, flag_column

_ENTITY_ID = Column(
    "entity_id", pa.int32(), "The entity's row number in this version.", is_required=True, bounds=(0, None)
)


def _share(name: str, description: str) -> Column:
    return Column(name, pa.float32(), description, bounds=(0, 1))


KB_ENTITIES = Table(
    "kb_entities",
    "One row for each entity. A statistic is null when no source gives it.",
    (
        _ENTITY_ID,
        Column("title", pa.string(), "With spaces, in the best case that a source gives.", is_required=True),
        Column("inlink_count", pa.int64(), "Other articles that link to it.", bounds=(0, None)),
        Column("page_views", pa.float64(), "Mean views a day, with its redirects'.", bounds=(0, None)),
        Column("types", pa.list_(pa.string()), "Its types, sorted. Empty if it has none."),
        Column("summary", pa.string(), "The first words of its article."),
    ),
    key=("entity_id",),
)

KB_NAMES = Table(
    "kb_names",
    "What each name can mean, sorted by `name_key` and `entity_id`.",
    (
        Column("name", pa.string(), "The best spelling of the name for this entity.", is_required=True),
        Column("name_key", pa.string(), "The name's lower-case letters and digits.", is_required=True),
        _ENTITY_ID,
        flag_column("is_title", "Whether it is the title of the entity's page, whole or less its qualifier."),
        flag_column("is_qualified", 'Whether the title goes on with a qualifier: "(film)" or ", Texas".'),
        flag_column("is_redirect", "Whether a redirect of this name leads to the entity."),
        flag_column("is_listed", "Whether a table of names has it."),
        Column("anchor_count", pa.int64(), "Links with this text to this entity.", bounds=(0, None)),
        _share("link_probability", "Of the articles that hold the name, the share that link it."),
        _share("capitalisation_probability", "Of its uses within a sentence, the share with capitals."),
    ),
    key=("name_key", "entity_id"),
)

TABLES = (KB_ENTITIES, KB_NAMES)
