"""`overrides.csv`, the corrections that people keep in a spreadsheet: its lines, and the places they name."""

import csv
import io
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.errors import DlocrlError
from dlocrl.plain_text import spreadsheet_cell, typed_text
from dlocrl.readers import read_table
from dlocrl.readers.records import header_key
from dlocrl.readers.values import as_number
from dlocrl.schema.catalog import CATEGORY_GROUPS
from dlocrl_models.text.names import name_key

OVERRIDES_FILE = "overrides.csv"
# Each column, with its other headings.
COLUMNS = {
    "action": (),
    "phrase": ("alias", "mention"),
    "place": ("poi_id", "venue"),
    "into": ("into_poi_id", "into_place"),
    "name": ("new_name",),
    "category": (),
    "group": ("category_group",),
    "area": (),
    "lat": ("latitude",),
    "lon": ("longitude", "lng"),
    "note": ("notes", "comment"),
}
CELLS_OF_RULE = {
    "alias": ("phrase", "place"),
    "block": ("phrase",),
    "pin": ("phrase", "place"),
    "merge": ("place", "into"),
}
CELLS_OF_EDIT = {
    "add": ("name", "lat", "lon"),
    "rename": ("place", "name"),
    "recategorise": ("place",),
    "split": ("place", "name"),
    "regroup": ("category", "group"),
}
TEMPLATE = ",".join(COLUMNS) + "\n"
MAX_SHOWN = 10


class Override(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line. A rule acts on annotation, and an edit on the catalogue."""

    action: str
    phrase: str | None = None
    place: str | None = None
    into: str | None = None
    name: str | None = None
    category: str | None = None
    group: str | None = None
    area: str | None = None
    lat: float | None = None
    lon: float | None = None
    note: str | None = None

    @property
    def is_edit(self) -> bool:
        return self.action in CELLS_OF_EDIT


def read_overrides(path: Path) -> dict[int, Override]:
    """The overrides by line number. A line that only holds a note has no action."""
    table = read_table(path, COLUMNS, required=["action"])
    points = (as_number(table[name].combine_chunks()).to_pylist() for name in ("lat", "lon"))
    overrides, faults = {}, {}
    for row, lat, lon in zip(table.to_pylist(), *points, strict=True):
        line = row.pop("line")
        cells: dict[str, Any] = {name: cell and typed_text(cell) for name, cell in row.items()}
        action = (row["action"] or "").lower().replace("ize", "ise")
        group = row["group"] and row["group"].lower()
        cells.update(action=action, group=group, lat=lat, lon=lon)
        overrides[line] = Override(**cells)
        if fault := _fault(overrides[line], has_point=bool(row["lat"] or row["lon"])):
            faults[line] = fault
    raise_faults(faults)
    return overrides


def with_rule(text: str, rule: Override) -> str:
    """A file's text with this rule in place of any for its phrase. Its other cells and its separator stay."""
    names = {header_key(heading): name for name, others in COLUMNS.items() for heading in (name, *others)}
    for separator in ",;\t":
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
        for position, row in enumerate(rows):
            header = [names.get(header_key(cell)) for cell in row]
            if {"action", "phrase", "place"} <= set(header):
                column, key = header.index("phrase"), name_key(rule.phrase or "")
                kept = [
                    old for old in rows[position + 1 :] if name_key("".join(old[column : column + 1])) != key
                ]
                added = [spreadsheet_cell(getattr(rule, name) or "") if name else "" for name in header]
                written = io.StringIO()
                csv.writer(written, delimiter=separator).writerows([*rows[: position + 1], *kept, added])
                return written.getvalue()
    raise DlocrlError(f"To take a rule, {OVERRIDES_FILE} needs the columns action, phrase and place.")


def fault_lines(faults: Mapping[int, str]) -> list[str]:
    return [f"{OVERRIDES_FILE}, line {line}: {fault}" for line, fault in faults.items()][:MAX_SHOWN]


def raise_faults(faults: Mapping[int, str]) -> None:
    if faults:
        raise DlocrlError("\n".join(fault_lines(faults)))


def _fault(override: Override, has_point: bool) -> str | None:
    action, actions = override.action, CELLS_OF_RULE | CELLS_OF_EDIT
    if override == Override("", note=override.note):
        return None
    if action not in actions:
        return f"the action is {action!r}. Use one of: {', '.join(actions)}."
    lat, lon = override.lat, override.lon
    if has_point and (lat is None or lon is None or abs(lat) > 90 or abs(lon) > 180):
        return "lat and lon must both be degrees, with the latitude in lat."
    if missing := [name for name in actions[action] if getattr(override, name) is None]:
        return f"{action} needs {' and '.join(missing)}."
    if action == "recategorise" and not (override.category or override.group or override.area):
        return "recategorise needs category, group or area."
    if action == "block" and override.place:
        return "block hides a phrase for every venue, so leave place empty."
    if override.group not in (None, *CATEGORY_GROUPS):
        return f"the group is {override.group!r}. Use one of: {', '.join(CATEGORY_GROUPS)}."
    for cell in {"phrase", "name"}.intersection(actions[action]):
        if not name_key(text := getattr(override, cell)):
            return f"the {cell} {text!r} has no letter or digit."
    return None


class UnknownPlaceError(ValueError):
    def __init__(self, typed: str) -> None:
        super().__init__(
            f"the catalogue has no place with the name or id {typed!r}. Look for it with"
            " `dlocrl sql \"FROM pois WHERE name ILIKE '%part of the name%'\"`."
        )
        self.typed = typed


class PlaceFinder:
    """Finds the place that a person means by a name or an id, in a catalogue's tables."""

    def __init__(self, pois: pa.Table, aliases: pa.Table, redirects: pa.Table) -> None:
        self._pois, self._redirects = pois, redirects
        self._names = aliases.filter(pc.field("source").isin(["name", "list"]))

    def find(self, typed: str) -> str:
        """The `poi_id`. A place's own name comes before another's second name."""
        redirected = self._redirects.filter(pc.field("former_poi_id") == typed.lower())["poi_id"].to_pylist()
        if by_id := self._places([typed.lower(), *redirected]):
            return str(by_id[0]["poi_id"])
        key = name_key(typed)
        named = self._places(self._names.filter(pc.field("alias_key") == key)["poi_id"].to_pylist())
        named = [place for place in named if name_key(place["name"]) == key] or named
        if not named:
            raise UnknownPlaceError(typed)
        if len(named) > 1:
            shown = (
                f"{place['poi_id']} ({place['address'] or place['area'] or place['category']})"
                for place in named[:MAX_SHOWN]
            )
            raise ValueError(f"{len(named)} places are called {typed!r}. Give an id: {', '.join(shown)}.")
        return str(named[0]["poi_id"])

    def _places(self, poi_ids: Collection[str]) -> list[dict[str, str]]:
        return list(self._pois.filter(pc.field("poi_id").isin(pa.array(poi_ids, pa.string()))).to_pylist())
