"""Writing files so that a reader, or a crash, sees the old content or the new and nothing between."""

import ctypes
import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import rmtree
from uuid import uuid4

from filelock import FileLock, Timeout

_PATIENCE_SECONDS = 3
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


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
    rename_between_reads(finished, target, [target] if target.suffix == ".parquet" else [])


def publish_folder(finished: Path, target: Path) -> None:
    """In one step where the system can, else in two. The old folder ends up beside or at `finished`."""
    for path in finished.rglob("*"):
        flush(path)
    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if not exchange or exchange(_AT_FDCWD, bytes(finished), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE):
        if target.exists():
            target.rename(finished.with_suffix(".old"))
        finished.rename(target)


def rename_between_reads(source: Path, target: Path, displaced: Sequence[Path]) -> None:
    """Rename at a moment when no process has one of the `displaced` files open, if one comes soon.

    DuckDB opens a Parquet file by name twice, for its index and then for its rows, and a query fails if the
    file changes in between.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with ExitStack() as leases:
            if all(_lease(path, leases) for path in displaced) or time.monotonic() > deadline:
                source.replace(target)
                return
        time.sleep(0.002)


def _lease(path: Path, leases: ExitStack) -> bool:
    """False if the file is open elsewhere, which Linux tells by refusing a lease."""
    try:
        file = leases.enter_context(path.open("rb"))
        if sys.platform == "linux":
            # Whoever opens the file meanwhile sends us a signal, and the default one would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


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
