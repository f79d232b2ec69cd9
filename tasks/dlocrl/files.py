"""Writing files so that a reader, or a crash, sees the old content or the new and nothing between."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from uuid import uuid4

from filelock import FileLock, Timeout


def lock(path: Path) -> FileLock:
    """A lock that the system frees when its holder dies. One thread may take it again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path, is_singleton=True)


def flush(path: Path) -> None:
    """Without this, a power cut could leave a renamed file empty."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(finished: Path, target: Path) -> None:
    flush(finished)
    target.parent.mkdir(parents=True, exist_ok=True)
    finished.replace(target)


@contextmanager
def scratch(parent: Path, label: str) -> Iterator[Path]:
    """A folder that is removed afterwards, or by the next caller if this process is killed."""
    folder = parent / f"{label}-{uuid4().hex}"
    owner = FileLock(f"{folder}.owner")
    with lock(parent / ".lock"):
        clear_orphans(parent)
        owner.acquire()
    try:
        folder.mkdir()
        yield folder
    finally:
        _remove(folder, owner)


def clear_orphans(parent: Path) -> None:
    """Remove the scratch folders whose process has died."""
    with lock(parent / ".lock"):
        for name in {path.name.removesuffix(".owner") for path in parent.glob("[!.]*")}:
            owner = FileLock(parent / f"{name}.owner")
            try:
                owner.acquire(blocking=False)
            except Timeout:
                continue
            _remove(parent / name, owner)


def _remove(folder: Path, owner: FileLock) -> None:
    rmtree(folder, ignore_errors=True)
    Path(owner.lock_file).unlink(missing_ok=True)
    owner.release()
