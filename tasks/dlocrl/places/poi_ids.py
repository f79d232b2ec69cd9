"""The `poi_id`s that people keep in their own files, which a later catalogue may have retired."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl_models.text.names import name_key

_RETIRED = "retired.txt"


def is_retired(catalog_dir: Path, typed: str) -> bool:
    """Whether an earlier catalogue had a place of this id or name, which has since left."""
    return not _retired(catalog_dir).isdisjoint(map(_digest, (typed.strip().lower(), name_key(typed))))


def note_retired(earlier_dir: Path, catalog_dir: Path) -> None:
    """Record the ids and names that have left, as digests, since a name may have to be forgotten."""

    def known(folder: Path) -> set[str]:
        columns = (("poi_redirects", "former_poi_id"), ("pois", "poi_id"), ("poi_aliases", "alias_key"))
        tables = (pq.ParquetFile(folder / f"{table}.parquet").read([column]) for table, column in columns)
        return {key for table in tables for key in table[0].to_pylist()}

    retired = _retired(earlier_dir) | set(map(_digest, known(earlier_dir) - known(catalog_dir)))
    (catalog_dir / _RETIRED).write_text("\n".join(sorted(retired)), "utf-8")


def _retired(catalog_dir: Path) -> set[str]:
    path = catalog_dir / _RETIRED
    return set(path.read_text("utf-8").split()) if path.exists() else set()


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def current_ids(catalog_dir: Path, typed: Collection[str]) -> dict[str, str]:
    """What each id, in any letter case, is now called. Those that the catalogue never had are left out."""
    wanted, ids = [poi_id.lower() for poi_id in typed], dict[str, str]()
    for table, column in (("poi_redirects", "former_poi_id"), ("pois", "poi_id")) if typed else ():
        path, columns = catalog_dir / f"{table}.parquet", sorted({column, "poi_id"})
        found = pq.read_table(path, columns=columns, filters=pc.field(column).isin(wanted))
        ids.update(zip(found[column].to_pylist(), found["poi_id"].to_pylist(), strict=True))
    return {poi_id: ids[poi_id.lower()] for poi_id in typed if poi_id.lower() in ids}
