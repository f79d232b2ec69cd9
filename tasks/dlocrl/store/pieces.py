"""Mentions that are made and wait to be published, kept by range of positions so that a rerun can use them.

Any piece may be deleted at any time under the store's lock: whoever needs it makes it again.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl import files
from dlocrl.schema.store import TWEETS
from dlocrl.store import deletions, partitions
from dlocrl.store.layers import LAYERS, LayerName
from dlocrl.store.partitions import Span, Stamp
from dlocrl.workspace import Workspace


class Piece(msgspec.Struct, frozen=True, array_like=True):
    partition: str
    start: int
    stop: int

    @property
    def file_name(self) -> str:
        return f"{self.partition}.{self.start}.{self.stop}.arrow"


def folder(workspace: Workspace, stamp: Stamp) -> Path:
    """While it exists, the stamp's versions are not pruned."""
    return workspace.run_dir(LAYERS[stamp.layer].run_kind, _run_name(stamp))


def write(workspace: Workspace, piece: Piece, mentions: pa.Table, span: Span, scratch: Path) -> None:
    schema = mentions.schema.with_metadata({"span": msgspec.json.encode(span)})
    with workspace.lock("pieces"):
        with pa.ipc.new_file(str(scratch / piece.file_name), schema) as writer:
            writer.write_table(_not_deleted(workspace, piece, mentions))
        files.publish(scratch / piece.file_name, folder(workspace, span.stamp) / piece.file_name)


def _not_deleted(workspace: Workspace, piece: Piece, mentions: pa.Table) -> pa.Table:
    """A deletion may have come while the models ran. One that comes later discards the piece."""
    if not deletions.load(workspace).revision:
        return mentions
    path = partitions.path_of(workspace, TWEETS, piece.partition)
    tweets = partitions.read(path, piece.start, piece.stop, ["position"])
    remaining = pa.chunked_array([chunk for rows in tweets for chunk in rows["position"].chunks], pa.int64())
    return mentions.filter(pc.is_in(mentions["position"], remaining))


def read(path: Path) -> tuple[pa.Table, Span]:
    with pa.OSFile(str(path)) as file:
        mentions = pa.ipc.open_file(file).read_all()
    return mentions.replace_schema_metadata(), msgspec.json.decode(
        mentions.schema.metadata[b"span"], type=Span
    )


def discard(workspace: Workspace, layer: LayerName, starts: Mapping[str, int]) -> None:
    """Delete the pieces of each named partition from the given position on, whatever made them."""
    with workspace.lock("pieces"):
        for path, piece in _waiting(workspace, layer):
            if piece.partition in starts and piece.start >= starts[piece.partition]:
                path.unlink()


def discard_published(workspace: Workspace, layer: LayerName) -> None:
    """Delete what a run that was killed just after publishing has left, and the folders that are empty."""
    with workspace.lock(), workspace.lock("pieces"):
        waiting = _waiting(workspace, layer)
        stored = partitions.load(workspace, layer) if waiting else {}
        for path, piece in waiting:
            if piece.partition not in stored:
                continue
            made_with = {_run_name(span.stamp) for span in stored[piece.partition].mentions.spans}
            published = partitions.path_of(workspace, LAYERS[layer].table, piece.partition)
            is_covered = (
                made_with == {path.parent.name} and piece.stop <= stored[piece.partition].mentions.until
            )
            # A piece made since then belongs to a backfill.
            if is_covered and path.stat().st_mtime_ns <= published.stat().st_mtime_ns:
                path.unlink()
        for run in _runs(workspace, layer).glob("*"):
            with suppress(OSError):
                run.rmdir()


def _runs(workspace: Workspace, layer: LayerName) -> Path:
    return workspace.work / "runs" / LAYERS[layer].run_kind


def _waiting(workspace: Workspace, layer: LayerName) -> list[tuple[Path, Piece]]:
    paths = _runs(workspace, layer).glob("*/*.arrow")
    return [(path, msgspec.convert(path.stem.split("."), Piece, strict=False)) for path in paths]


def _run_name(stamp: Stamp) -> str:
    return f"{stamp.catalog}_{stamp.model}_{stamp.overrides}"
