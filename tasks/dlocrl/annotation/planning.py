"""Deciding what to annotate, and dividing it among tasks."""

from datetime import UTC, date, datetime
from typing import Any

import msgspec

from dlocrl.errors import DlocrlError
from dlocrl.store import ledger, partitions, pieces
from dlocrl.store.layers import LayerName
from dlocrl.store.partitions import Stamp
from dlocrl.store.pieces import Piece
from dlocrl.store.stamp import current_stamp
from dlocrl.workspace import Workspace

_TWEETS_PER_PIECE = 100_000
_MOST_ITEMS = 256


class WorkItem(msgspec.Struct):
    """One task's share. With `is_redo`, its mentions take the place of those already published."""

    stamp: Stamp
    is_redo: bool
    planned_at: datetime
    pieces: list[Piece]
    has_entity_model: bool = False


def plan(
    workspace: Workspace,
    first: date | None = None,
    last: date | None = None,
    stale: bool = False,
    layer: LayerName = "mentions",
) -> list[dict[str, Any]]:
    """Work items as plain JSON, all fixed to the versions that are current now.

    By default they cover the pending tweets. Days from `first` to `last`, or `stale` ones, are redone whole.
    """
    if first and last and first > last:
        raise DlocrlError(f"The first day, {first}, is after the last, {last}.")
    chosen = list(partitions.load(workspace, layer).values())
    is_redo = bool(first or last or stale)
    if first or last:
        chosen = [
            p for p in chosen if p.is_dated and str(first or date.min) <= p.name <= str(last or date.max)
        ]
    elif not stale:
        chosen = [partition for partition in chosen if partition.is_pending]
    if not chosen:
        return []
    # Under a lock, so that of two runs the one with the later time has the later view of what is current.
    with workspace.lock("plan"):
        stamp, planned_at = current_stamp(workspace, layer), datetime.now(UTC)
    if stamp is None and layer == "entities":
        return []
    if stamp is None:
        command = "train" if workspace.catalogs.current() else "catalog` and `dlocrl train"
        cause = f"The tweets are stored, but there is no model to annotate them yet: run `dlocrl {command}`."
        raise DlocrlError("\n".join([cause, *ledger.take_alerts(workspace)]))

    per_task = workspace.settings.annotate.tweets_per_task
    size = min(_TWEETS_PER_PIECE, per_task)
    work = [
        Piece(partition.name, start, min(start + size, partition.tweets.next_position))
        for partition in chosen
        if not stale or partition.is_stale(stamp)
        for start in range(0 if is_redo else partition.mentions.until, partition.tweets.next_position, size)
    ]
    per_task = max(per_task, sum(piece.stop - piece.start for piece in work) // _MOST_ITEMS)
    shares: dict[int, list[Piece]] = {}
    before = 0
    for piece in work:
        shares.setdefault(before // per_task, []).append(piece)
        before += piece.stop - piece.start
    if work:
        pieces.folder(workspace, stamp)
    has_entity_model = workspace.entity_models.link.exists()
    items = [WorkItem(stamp, is_redo, planned_at, share, has_entity_model) for share in shares.values()]
    return msgspec.json.decode(msgspec.json.encode(items), type=list[dict[str, Any]])
