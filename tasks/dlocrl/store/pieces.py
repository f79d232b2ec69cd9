"""Mentions that are made and wait to be published, kept by range of positions so that a rerun can use them.

Any piece may be deleted at any time under the store's lock: whoever needs it makes it again.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import pyarrow as pa

from dlocrl import files
from dlocrl.store.partitions import Span, Stamp
from dlocrl.workspace import Workspace

_RUN_KIND = "annotate"


class Piece(msgspec.Struct, frozen=True, array_like=True):
    partition: str
    start: int
    stop: int

    @property
    def file_name(self) -> str:
        return f"{self.partition}.{self.start}.{self.stop}.arrow"


def folder(workspace: Workspace, stamp: Stamp) -> Path:
    """While it exists, the stamp's versions are not pruned."""
    return workspace.run_dir(_RUN_KIND, f"{stamp.catalog}_{stamp.model}_{stamp.overrides}")


def write(workspace: Workspace, piece: Piece, mentions: pa.Table, span: Span, scratch: Path) -> None:
    schema = mentions.schema.with_metadata({"span": msgspec.json.encode(span)})
    with pa.ipc.new_file(str(scratch / piece.file_name), schema) as writer:
        writer.write_table(mentions)
    with workspace.lock("pieces"):
        files.publish(scratch / piece.file_name, folder(workspace, span.stamp) / piece.file_name)


def read(path: Path) -> tuple[pa.Table, Span]:
    with pa.OSFile(str(path)) as file:
        mentions = pa.ipc.open_file(file).read_all()
    return mentions.replace_schema_metadata(), msgspec.json.decode(
        mentions.schema.metadata[b"span"], type=Span
    )


def discard(workspace: Workspace, starts: Mapping[str, int]) -> None:
    """Delete the pieces of each named partition from the given position on, whatever made them."""
    with workspace.lock("pieces"):
        for run in (workspace.work / "runs" / _RUN_KIND).glob("*"):
            for path in run.glob("*.arrow"):
                partition, start, _ = path.stem.split(".")
                if partition in starts and int(start) >= starts[partition]:
                    path.unlink()
            with suppress(OSError):
                run.rmdir()
