"""Files in a folder or in a cloud's object store, behind the few operations that both have."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

from deltalake.fs import DeltaStorageHandler
from filelock import FileLock, Timeout
from pyarrow.fs import FileSelector, LocalFileSystem, PyFileSystem, copy_files

from dlocrl.errors import DlocrlError

SCHEMES = ("s3", "gs", "az")
_CHUNK_BYTES = 8 << 20


@dataclass(frozen=True)
class CloudPath:
    """An object, or a prefix of objects. Its methods are those of `Path` with the same names."""

    bucket: str
    key: str

    def __truediv__(self, name: str) -> "CloudPath":
        return CloudPath(self.bucket, f"{self.key}/{name}".strip("/"))

    def __str__(self) -> str:
        return f"{self.bucket}/{self.key}"

    @property
    def name(self) -> str:
        return str(self).rstrip("/").rpartition("/")[2]

    def with_name(self, name: str) -> "CloudPath":
        return CloudPath(self.bucket, self.key.rpartition("/")[0]) / name

    def exists(self) -> bool:
        return describe(self) is not None

    def open(self, mode: str = "rb") -> Any:
        return client(self.bucket).open_input_file(self.key)

    def read_bytes(self) -> bytes:
        return bytes(self.open().read())

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError):
            client(self.bucket).delete_file(self.key)


Location = Path | CloudPath


class Entry(NamedTuple):
    """`signature` changes whenever the content may have."""

    modified: float
    signature: str


def locate(written: Location | str, base: Location | None = None) -> Location:
    """A URI, or a path that may be relative to `base`."""
    scheme, is_uri, rest = str(written).partition("://")
    if not is_uri or scheme == "file":
        path = Path(rest if is_uri else str(written)).expanduser()
        found = base / str(path) if base and not path.is_absolute() else path
        return found.resolve() if isinstance(found, Path) else found
    if scheme.lower() not in SCHEMES:
        raise DlocrlError(f"{written} is neither a folder nor a URI of {', '.join(SCHEMES)}.")
    bucket, _, key = rest.partition("/")
    return CloudPath(f"{scheme.lower()}://{bucket}", key.strip("/"))


def storage_options() -> dict[str, str]:
    """Credentials are left to each cloud's own variables and files."""
    return {"allow_http": "true"} if os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://") else {}


@cache
def client(bucket: str) -> Any:
    """Delta Lake's own, so that tables and plain files find their credentials in one way."""
    return PyFileSystem(DeltaStorageHandler(f"{bucket}/", storage_options()))


def list_files(folder: Location) -> dict[str, Entry]:
    """Every file below `folder` that is not hidden, by its relative name."""
    if isinstance(folder, Path):
        return dict(_walk(str(folder), "", ()))
    found = client(folder.bucket).get_file_info(FileSelector(folder.key, True, True))
    # Web consoles mark a folder with an empty object.
    named = {info.path[len(folder.key) :].lstrip("/"): info for info in found if info.is_file and info.size}
    return {name: _cloud_entry(info) for name, info in named.items() if "/." not in f"/{name}"}


def describe(location: Location) -> Entry | None:
    if isinstance(location, Path):
        with suppress(FileNotFoundError):
            return _local_entry(location.stat())
        return None
    info = client(location.bucket).get_file_info(location.key)
    return _cloud_entry(info) if info.is_file else None


def _cloud_entry(info: Any) -> Entry:
    # A listing gives fractions of a second, and a single look-up does not.
    return Entry(info.mtime_ns // 10**9 + 1, f"{info.size}-{info.mtime_ns // 10**9}")


def _local_entry(stat: os.stat_result) -> Entry:
    return Entry(stat.st_mtime, f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}")


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, Entry]]:
    """Follows links to folders, but never in a circle."""
    if (real := os.path.realpath(folder)) not in above:
        with suppress(FileNotFoundError, NotADirectoryError):
            for item in [item for item in os.scandir(folder) if not item.name.startswith(".")]:
                with suppress(FileNotFoundError):
                    if item.is_dir():
                        yield from _walk(item.path, f"{prefix}{item.name}/", (*above, real))
                    elif item.is_file():
                        yield prefix + item.name, _local_entry(item.stat())


def put_file(finished: Path, target: Location) -> None:
    """Move or copy a file from the scratch folder to where a reader sees all of it or none."""
    if isinstance(target, Path):
        with finished.open("rb") as source:
            os.fsync(source.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        finished.replace(target)
    else:
        copy_files(str(finished), target.key, LocalFileSystem(), client(target.bucket), use_threads=False)


def write_file(target: Location, content: bytes) -> None:
    if isinstance(target, Path):
        target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=target.parent if isinstance(target, Path) else None) as folder:
        Path(folder, "content").write_bytes(content)
        put_file(Path(folder, "content"), target)


def copy_file(source: Location, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as stream, target.open("wb") as file:
        shutil.copyfileobj(stream, file, _CHUNK_BYTES)
    return target


@contextmanager
def local_copy(location: Location) -> Iterator[Path]:
    """The file itself if it is local."""
    if isinstance(location, Path):
        yield location
    else:
        with TemporaryDirectory() as folder:
            yield copy_file(location, Path(folder, location.name))


def put_folder(finished: Path, target: Location) -> None:
    """Copy a folder, but not in one step: something else must record that the copy is complete."""
    for name in list_files(finished):
        put_file(copy_file(finished / name, finished / ".copy"), target / name)


def copy_folder(source: Location, target: Path) -> None:
    for name in list_files(source):
        copy_file(source / name, target / name)


def remove_folder(folder: Location) -> None:
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        client(folder.bucket).delete_dir(folder.key)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A local folder that is removed afterwards, or by the next caller if this process is killed."""
    folder = parent / uuid4().hex
    owner = FileLock(f"{folder}.owner")
    with FileLock(parent / ".lock"):
        for name in {path.stem for path in parent.glob("[!.]*")}:
            with suppress(Timeout), FileLock(parent / f"{name}.owner", blocking=False):
                _remove_scratch(parent / name)
        owner.acquire()
    try:
        folder.mkdir()
        yield folder
    finally:
        _remove_scratch(folder)
        owner.release()


def _remove_scratch(folder: Path) -> None:
    remove_folder(folder)
    folder.with_suffix(".owner").unlink(missing_ok=True)
