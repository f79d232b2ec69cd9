"""Unwraps compression and archives, by content, into members. Nothing is written to disk."""

import bz2
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, TypeAlias

import pyzstd
from isal import igzip_lib

from dlocrl.errors import RefusedFileError
from dlocrl.readers import limits

Content: TypeAlias = "io.BufferedReader[Any] | io.BytesIO"

_CHUNK_BYTES = 1 << 16
_HEAD_BYTES = limits.MIB
# Unpacking is far quicker than parsing. Small reads and a long run ahead expose a bomb before any is parsed.
_PACKED_READ_BYTES = 1 << 12
_UNPACKED_AHEAD_BYTES = 4 * limits.EXPANSION_ALLOWANCE_BYTES
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[], Any]] = {
    (b"\x1f\x8b",): partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP),
    tuple(b"BZh%d" % level for level in range(1, 10)): bz2.BZ2Decompressor,
    (b"\xfd7zXZ\0",): partial(lzma.LZMADecompressor, memlimit=1 << limits.WINDOW_LOG),
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): partial(
        pyzstd.ZstdDecompressor, option={pyzstd.DParameter.windowLogMax: limits.WINDOW_LOG}
    ),
}


class DamagedError(EOFError):
    """A file is cut short or corrupt. The bytes read before this error are good."""


_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    zlib.error,
    igzip_lib.IsalError,
    lzma.LZMAError,
    pyzstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class Stream(io.RawIOBase):
    """Chunks of bytes as a file whose `head` can be looked at. Damage is raised after the last good byte."""

    def __init__(self, chunks: Iterable[bytes], ahead: int = _HEAD_BYTES, is_damaged: bool = False) -> None:
        self.consumed = 0
        self._chunks = iter(chunks)
        self._is_damaged = is_damaged
        start = bytearray()
        while len(start) < ahead and (chunk := self._next_chunk()):
            start += chunk
        self._pending = memoryview(start)
        self.head = bytes(self._pending[:_HEAD_BYTES])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._pending = self._pending or memoryview(self._next_chunk())
        if self._is_damaged and not self._pending:
            raise DamagedError
        count = min(len(buffer), len(self._pending))
        buffer[:count], self._pending = self._pending[:count], self._pending[count:]
        self.consumed += count
        return count

    def _next_chunk(self) -> bytes:
        try:
            chunk = next(self._chunks, b"")
        except _DAMAGE as error:
            # A failing disk has an errno. It is no fault of the file, and a retry may succeed.
            if getattr(error, "errno", None):
                raise
            self._is_damaged, chunk = True, b""
        return chunk


@dataclass(frozen=True)
class Member:
    """A file that holds records. `name` is its path in an archive, or empty if there is no archive."""

    name: str
    kind: Literal["text", "parquet", "xlsx", "osm"]
    content: Content
    head: bytes = b""

    @property
    def is_blank(self) -> bool:
        return self.kind == "text" and len(self.head) < _HEAD_BYTES // 2 and not self.head.strip()


def members(path: Path) -> Iterator[Member]:
    """The files within any layers of compression and archives. Read each before asking for the next."""
    with path.open("rb") as file:
        yield from _Unwrapper(file).members()


def chunks(read: Callable[[int], bytes], size: int = _CHUNK_BYTES) -> Iterator[bytes]:
    return iter(partial(read, size), b"")


def read_whole(content: IO[bytes], start: bytes = b"") -> bytes:
    """`start` and the rest of the content, up to a limit, for formats that cannot be streamed."""
    whole = io.BytesIO()
    try:
        for chunk in chain([start], chunks(content.read)):
            whole.write(chunk)
            if whole.tell() > limits.WHOLE_BYTES:
                raise RefusedFileError(
                    "too_large",
                    f"over {limits.WHOLE_BYTES // limits.MIB} MiB would have to be held in memory. "
                    "Unpack it, split it, or write one record a line.",
                )
    except DamagedError:
        raise damaged_file() from None
    return whole.getvalue()


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > limits.EXPANSION_ALLOWANCE_BYTES + limits.EXPANSION_RATIO * packed:
        raise RefusedFileError(
            "too_large",
            f"it unpacks to over {limits.EXPANSION_RATIO} times its size. If that is right, unpack it first.",
        )


def damaged_file() -> RefusedFileError:
    return RefusedFileError("damaged", "it is cut short, damaged or encrypted. Copy or export it again.")


class _Unwrapper:
    def __init__(self, file: Content) -> None:
        self._file, self._outermost = file, Stream(chunks(file.read))
        self._zipped = self._unpacked = 0

    def members(self) -> Iterator[Member]:
        return self._open("", self._outermost, 0)

    def _unwrap(self, name: str, source: Iterator[bytes], depth: int) -> Iterator[Member]:
        if depth > limits.CONTAINER_DEPTH:
            raise RefusedFileError(
                "too_deep", f"it is packed more than {limits.CONTAINER_DEPTH} layers deep. Unpack it first."
            )
        return self._open(name, Stream(self._metered(source), _UNPACKED_AHEAD_BYTES), depth)

    def _open(self, name: str, stream: Stream, depth: int) -> Iterator[Member]:
        seekable = None if depth else self._file
        content, head = io.BufferedReader(stream, _CHUNK_BYTES), stream.head
        packed = chunks(content.read1, _PACKED_READ_BYTES)
        for magic, decompressor in _DECOMPRESSORS.items():
            if head.startswith(magic):
                yield from self._unwrap(name, _decompressed(packed, decompressor), depth + 1)
                return
        if _is_tar(head):
            yield from self._tar(name, stream, content, depth)
        elif head.startswith((b"PK\3\4", b"PK\5\6")):
            yield from self._zip(name, seekable or io.BytesIO(read_whole(content)), depth)
        elif head.startswith(b"PAR1"):
            yield Member(name, "parquet", seekable or io.BytesIO(read_whole(content)))
        elif head[4:15] == b"\n\tOSMHeader":
            yield Member(name, "osm", seekable or io.BytesIO(read_whole(content)))
        else:
            yield Member(name, "text", content, head)

    def _metered(self, source: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in source:
            # Against the bytes read so far, not the file's size, so that a large bomb is caught at its start.
            self._unpacked += len(chunk)
            check_expansion(self._outermost.consumed + self._zipped, self._unpacked)
            yield chunk

    def _tar(self, name: str, stream: Stream, content: IO[bytes], depth: int) -> Iterator[Member]:
        end = 0
        try:
            with tarfile.open(fileobj=content, mode="r|", ignore_zeros=True) as archive:
                for entry in archive:
                    end = entry.offset_data + entry.size
                    if entry.isfile() and _is_data(entry.name) and (file := archive.extractfile(entry)):
                        yield from self._unwrap(_join(name, entry.name), chunks(file.read), depth + 1)
        except (DamagedError, tarfile.TarError):
            yield _lost(name)
            return
        # tarfile takes a cut between two members for the end. A whole archive closes with two empty blocks.
        if stream.consumed < end + 2 * tarfile.BLOCKSIZE:
            yield _lost(name)

    def _zip(self, name: str, content: Content, depth: int) -> Iterator[Member]:
        try:
            archive = zipfile.ZipFile(content)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise damaged_file() from None
        check_expansion(content.seek(0, io.SEEK_END), sum(entry.file_size for entry in archive.filelist))
        if "xl/workbook.xml" in archive.namelist():
            yield Member(name, "xlsx", content)
            return
        for entry in archive.filelist:
            if entry.file_size and _is_data(entry.filename):
                self._zipped += 0 if depth else entry.compress_size
                try:
                    file = archive.open(entry)
                except (zipfile.BadZipFile, RuntimeError, OSError, ValueError):
                    raise damaged_file() from None
                yield from self._unwrap(_join(name, entry.filename), chunks(file.read), depth + 1)


def _decompressed(packed_chunks: Iterator[bytes], new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress streams that are joined end to end.

    The libraries' file classes drop good bytes before a cut (isal), or end quietly at damage (bz2).
    """
    packed = b""
    while packed := packed or next(packed_chunks, b""):
        if packed := packed.lstrip(b"\0"):
            decompressor = new_decompressor()
            while not decompressor.eof:
                if decompressor.needs_input and not (packed := packed or next(packed_chunks, b"")):
                    raise DamagedError
                if chunk := decompressor.decompress(packed, 4 * _CHUNK_BYTES):
                    yield chunk
                packed = b""
            packed = decompressor.unused_data


def _is_tar(head: bytes) -> bool:
    """Whether the header's checksum holds. The magic word is not enough, as text may have it too."""
    try:
        return bool(tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace").name)
    except tarfile.HeaderError:
        return False


def _lost(name: str) -> Member:
    """A damaged member, which stands for the part of an archive that cannot be reached."""
    return Member(name, "text", io.BufferedReader(Stream((), is_damaged=True)))


def _is_data(name: str) -> bool:
    # macOS adds a "._" twin of every file that it packs.
    return not PurePosixPath(name).name.startswith(("._", ".DS_Store"))


def _join(archive: str, member: str) -> str:
    printable = "".join(char if char.isprintable() else "?" for char in member[-200:])
    return f"{archive}/{printable}" if archive else printable
