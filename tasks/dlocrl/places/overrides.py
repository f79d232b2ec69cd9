"""The overrides: rules that correct annotation with no retraining, and edits of the catalogue."""

import hashlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.lake.locations import Location, local_copy, write_file
from dlocrl.places.overrides_file import (
    CELLS_OF_RULE,
    OVERRIDES_FILE,
    TEMPLATE,
    Override,
    PlaceFinder,
    UnknownPlaceError,
    fault_lines,
    raise_faults,
    read_overrides,
    with_rule,
)
from dlocrl.places.poi_ids import is_retired
from dlocrl.readers import read_text
from dlocrl.workspace import Workspace
from dlocrl_models.places.overrides import Overrides
from dlocrl_models.text.names import name_key

logger = logging.getLogger(__name__)

EDITS_FILE = "edits.txt"
PLACE_COLUMNS = {
    "pois": ["poi_id", "name", "category", "address", "area"],
    "poi_aliases": ["alias_key", "poi_id", "source"],
    "poi_redirects": ["former_poi_id", "poi_id"],
}


def write_template(root: Location) -> None:
    if not (root / OVERRIDES_FILE).exists():
        write_file(root / OVERRIDES_FILE, TEMPLATE.encode())


def override_lines(workspace: Workspace) -> dict[int, Override]:
    path = workspace.root / OVERRIDES_FILE
    if not path.exists():
        return {}
    with local_copy(path) as copy:
        return read_overrides(copy)


def catalog_edits(workspace: Workspace) -> dict[int, Override]:
    """The edits by line, without their notes, so that a changed note calls for no build."""
    lines = override_lines(workspace).items()
    return {line: msgspec.structs.replace(edit, note=None) for line, edit in lines if edit.is_edit}


def edits_digest(edits: Mapping[int, Override]) -> bytes:
    """What a catalogue keeps in `EDITS_FILE`. It holds no name, as a place may have to be forgotten."""
    return hashlib.sha256(msgspec.json.encode(list(edits.values()))).hexdigest().encode() if edits else b""


def has_unbuilt_edits(workspace: Workspace) -> bool:
    """Whether the catalogue lacks the file's edits. False with no catalogue or a faulty file."""
    try:
        built = workspace.lake.registry.location("catalog") / EDITS_FILE
        return edits_digest(catalog_edits(workspace)) != (built.read_bytes() if built.exists() else b"")
    except DlocrlError:
        return False


def add_rule(workspace: Workspace, rule: Override) -> None:
    path, text = workspace.root / OVERRIDES_FILE, ""
    if path.exists():
        with local_copy(path) as copy:
            text = read_text(copy)
    # Excel needs the byte-order mark to read accents.
    write_file(path, with_rule(text if text.strip() else TEMPLATE, rule).encode("utf-8-sig"))


def place_finder(catalog_dir: Path) -> PlaceFinder:
    tables = PLACE_COLUMNS.items()
    return PlaceFinder(*(pq.read_table(catalog_dir / f"{name}.parquet", columns=of) for name, of in tables))


def load_overrides(workspace: Workspace, catalog_dir: Path) -> tuple[Overrides, str]:
    """The rules, and a fingerprint that changes only with their meaning; it is empty if there are none."""
    lines = override_lines(workspace)
    written = {line: rule for line, rule in lines.items() if rule.action in CELLS_OF_RULE}
    if not written:
        return Overrides(), ""
    rules, faults, skipped = _Rules(place_finder(catalog_dir).find), {}, {}
    edited_names = {name_key(edit.name) for edit in lines.values() if edit.is_edit and edit.name}
    for line, rule in written.items():
        try:
            rules.add(line, rule)
        except UnknownPlaceError as fault:
            if name_key(fault.typed) in edited_names:
                skipped[line] = f"it waits for `dlocrl catalog` to bring in {fault.typed!r}."
            elif is_retired(catalog_dir, fault.typed):
                skipped[line] = f"it is passed over, as {fault.typed!r} has left the catalogue."
            else:
                faults[line] = str(fault)
        except ValueError as fault:
            faults[line] = str(fault)
    raise_faults(faults)
    for message in fault_lines(skipped):
        logger.warning("%s", message)
    overrides = rules.finish()
    return overrides, hashlib.sha256(msgspec.json.encode(overrides, order="sorted")).hexdigest()[:16]


@dataclass
class _Rules:
    find: Callable[[str], str]
    aliases: dict[str, set[str]] = field(default_factory=dict)
    blocked: set[str] = field(default_factory=set)
    pinned: dict[str, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    first_rule: dict[str, tuple[str, str | None, int]] = field(default_factory=dict)

    def add(self, line: int, rule: Override) -> None:
        poi_id = self.find(rule.place) if rule.place else None
        if rule.action == "merge" and poi_id and rule.into:
            self._merge(poi_id, self.find(rule.into))
        elif rule.phrase:
            self._add_phrase(line, rule.action, rule.phrase, poi_id)

    def finish(self) -> Overrides:
        return Overrides(
            aliases={phrase: sorted(set(map(self._kept, ids))) for phrase, ids in self.aliases.items()},
            blocked=frozenset(self.blocked),
            pinned={phrase: self._kept(poi_id) for phrase, poi_id in self.pinned.items()},
            merged={poi_id: self._kept(poi_id) for poi_id in self.merged},
        )

    def _add_phrase(self, line: int, action: str, phrase: str, poi_id: str | None) -> None:
        # One phrase may be an alias of many venues, but cannot be pinned or blocked as well.
        rule = (action, poi_id if action == "pin" else None)
        *earlier, first_line = self.first_rule.setdefault(name_key(phrase), (*rule, line))
        if tuple(earlier) != rule:
            raise ValueError(f"line {first_line} says something else of {phrase!r}. Keep one of them.")
        if poi_id is None:
            self.blocked.add(phrase)
        elif action == "pin":
            self.pinned[phrase] = poi_id
        else:
            self.aliases.setdefault(phrase, set()).add(poi_id)

    def _merge(self, poi_id: str, into: str) -> None:
        # The catalogue may since have merged the two itself.
        if poi_id == into:
            return
        if self.merged.get(poi_id, into) != into or self._kept(into) == poi_id:
            raise ValueError(f"another line merges {poi_id} differently. Choose one venue to keep.")
        self.merged[poi_id] = into

    def _kept(self, poi_id: str) -> str:
        while poi_id in self.merged:
            poi_id = self.merged[poi_id]
        return poi_id
