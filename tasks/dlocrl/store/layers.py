"""The tables that models derive from the tweets. Each is planned, made and published on its own."""

from dataclasses import dataclass
from typing import Literal

from dlocrl.schema.declaration import Table
from dlocrl.schema.store import ENTITIES, MENTIONS

LayerName = Literal["mentions", "entities"]


@dataclass(frozen=True)
class Layer:
    table: Table
    run_kind: str
    source_column: str
    """Holds the version of the catalogue or knowledge base."""
    link_column: str


LAYERS: dict[LayerName, Layer] = {
    "mentions": Layer(MENTIONS, "annotate", "catalog_version", "poi_id"),
    "entities": Layer(ENTITIES, "entities", "knowledge_version", "kb_title"),
}
