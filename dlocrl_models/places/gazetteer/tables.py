"""The compiled catalogue. It is an input at annotation time, so a new venue needs no retraining."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dlocrl_models.arrays import Array, map_arrays, offsets_of, owners, save_arrays, values_of
from dlocrl_models.names.search import NameSearch
from dlocrl_models.text.hash_index import sieve_of
from dlocrl_models.text.usage import WordUsage

FOLDER = "gazetteer"
SOURCES = ("name", "list", "variant", "handle", "code", "acronym", "partial", "comment")
COUNTS = ("tip_count", "visitor_count", "visit_count")
KINDS = ("venue", "area", "street")
GROUPS = (
    *("food", "drink", "shops", "lodging", "sport", "transport", "parks", "culture", "education"),
    *("health", "worship", "work", "homes", "services", "area", "street", "other"),
)


def source_bits(*sources: str) -> int:
    return sum(1 << SOURCES.index(source) for source in sources)


FULL_NAME = source_bits("name", "list", "variant", "handle")


class Aliases(NamedTuple):
    """The mapping dictionary. An alias owns a range of the candidate columns, the likeliest first."""

    hash_index: Array
    word_count: Array
    offsets: Array
    poi: Array
    sources: Array
    weight: Array
    own_authors: Array
    lat: Array
    lon: Array

    def has_full_name(self, chosen: Array) -> Array:
        """Whether each of these aliases is some venue's whole name, not only a part or a nickname."""
        owner = owners(offsets_of(self.offsets[chosen + 1] - self.offsets[chosen]))
        return np.bincount(owner, self.sources[values_of(self.offsets, chosen)] & FULL_NAME, len(chosen)) > 0


class Localities(NamedTuple):
    """What else each alias names, from 0 to 255: things larger than a place, which are never mentions."""

    home: Array
    nearby_town: Array
    far_town: Array
    region: Array
    checkins: Array

    def features(self, aliases: Array) -> Array:
        """(aliases, fields) from 0 to 1, with zeros for an absent alias."""
        strengths = np.stack([column[aliases] for column in self], axis=1) * (aliases >= 0)[:, None]
        return np.asarray(strengths / np.float32(255))

    def is_city(self, aliases: Array) -> Array:
        """Whether each alias names the catalogue's own city, or one that its check-ins give."""
        return np.asarray((aliases >= 0) & ((self.home[aliases] == 255) | (self.checkins[aliases] > 0)))


@dataclass(frozen=True)
class Gazetteer:
    pois: pa.Table
    aliases: Aliases
    localities: Localities
    alias_features: Array
    word_usage: WordUsage
    search: NameSearch
    searched_alias: Array

    def save(self, catalog_dir: Path) -> None:
        folder = catalog_dir / FOLDER
        save_arrays(folder, {"alias_features": self.alias_features, "searched_alias": self.searched_alias})
        save_arrays(folder / "aliases", self.aliases._asdict())
        save_arrays(folder / "localities", self.localities._asdict())
        save_arrays(folder / "word_usage", self.word_usage._asdict())
        self.search.save(folder / "search")
        with pa.ipc.new_file(str(folder / "pois.arrow"), self.pois.schema) as writer:
            writer.write_table(self.pois.combine_chunks())

    @classmethod
    def load(cls, catalog_dir: Path) -> "Gazetteer":
        folder = catalog_dir / FOLDER
        return cls(
            pois=pa.ipc.open_file(pa.memory_map(str(folder / "pois.arrow"))).read_all(),
            aliases=Aliases(**map_arrays(folder / "aliases")),
            localities=Localities(**map_arrays(folder / "localities")),
            word_usage=WordUsage(**map_arrays(folder / "word_usage")),
            search=NameSearch.load(folder / "search"),
            **map_arrays(folder),
        )

    @cached_property
    def alias_sieve(self) -> Array:
        return sieve_of(self.aliases.hash_index)

    def column(self, name: str, rows: Array) -> Array:
        return np.asarray(self.pois[name].take(rows).to_numpy())
