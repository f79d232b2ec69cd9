"""Facts about files, remembered until the file changes, so that a run with nothing new opens none."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from dlocrl.workspace import Workspace

Fact = TypeVar("Fact")


def signature(path: Path) -> str:
    """Changes whenever the content may have: unlike the modification time, `ctime` cannot be set back."""
    stat = path.stat()
    return f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def cached(
    workspace: Workspace, name: str, paths: Iterable[Path], compute: Callable[[Path], Fact], kind: type[Fact]
) -> dict[Path, Fact]:
    """`compute(path)` for each path that still exists."""
    cache = workspace.work / "cache" / f"{name}.json"
    known: dict[str, Fact] = {}
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.json.decode(cache.read_bytes(), type=dict[str, kind])  # type: ignore[valid-type]
    facts, current = {}, {}
    for path in paths:
        with suppress(FileNotFoundError):
            key = signature(path)
            facts[path] = current[key] = known[key] if key in known else compute(path)
    if current != known:
        # Looking at a workspace must work without the right, or the room, to write to it.
        with suppress(OSError):
            workspace.write(cache, msgspec.json.encode(current))
    return facts
