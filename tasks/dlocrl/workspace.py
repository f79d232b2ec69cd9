"""Where everything lies in a workspace."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from dlocrl.errors import DlocrlError
from dlocrl.settings import Settings
from dlocrl.versions import Versions

SETTINGS_FILE = "dlocrl.toml"
InboxName = Literal["checkins", "venues", "labels", "tweets"]
INBOXES: tuple[InboxName, ...] = ("checkins", "venues", "labels", "tweets")


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path | str) -> "Workspace":
        root = Path(root).resolve()
        path = root / SETTINGS_FILE
        if not path.is_file():
            raise DlocrlError(f"{root} is not a workspace: make one with `dlocrl init`.")
        return cls(root, msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), Settings))

    @classmethod
    def create(cls, root: Path | str) -> "Workspace":
        for name in INBOXES:
            (Path(root) / "inbox" / name).mkdir(parents=True, exist_ok=True)
        (Path(root) / SETTINGS_FILE).touch()
        return cls.open(root)

    def inbox(self, name: InboxName) -> Path:
        return self.root / "inbox" / name

    def inbox_files(self, name: InboxName) -> list[Path]:
        return sorted(p for p in self.inbox(name).rglob("*") if p.is_file() and not p.name.startswith("."))

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def database(self) -> Path:
        return self.root / "dlocrl.duckdb"

    @property
    def catalogs(self) -> Versions:
        return Versions(self.store / "catalog")

    @property
    def models(self) -> Versions:
        return Versions(self.store / "models")
