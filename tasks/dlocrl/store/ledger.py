"""The record of each dump that was read. A dump enters it only after its tweets are published."""

from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.schema.store import DUMPS
from dlocrl.store.dumps import Dump
from dlocrl.workspace import Workspace


class Receipt(msgspec.Struct):
    """A row of the `dumps` table."""

    dump: str
    dump_id: str
    read_at: datetime
    stored: int = 0
    duplicates: int = 0
    deleted: int = 0
    notices: int = 0
    skipped: int = 0
    rejected: int = 0
    refusal: str | None = None
    alert: str | None = None
    attempt: str | None = None


def _path(workspace: Workspace) -> Path:
    return workspace.store / DUMPS.name / "ledger.parquet"


def load(workspace: Workspace) -> dict[str, Receipt]:
    if not _path(workspace).exists():
        return {}
    rows = pq.ParquetFile(_path(workspace)).read()
    # As text, because making a zoned time in Python imports pandas.
    times = rows["read_at"].cast(pa.timestamp("us")).cast(pa.string()).to_pylist()
    receipts = [
        row | {"read_at": f"{time}Z"}
        for row, time in zip(rows.drop("read_at").to_pylist(), times, strict=True)
    ]
    return {receipt.dump_id: receipt for receipt in msgspec.convert(receipts, list[Receipt])}


def update(workspace: Workspace, receipts: Iterable[Receipt] = (), dropped: Iterable[str] = ()) -> None:
    with workspace.lock(), workspace.replacing(_path(workspace)) as path:
        ledger = load(workspace) | {receipt.dump_id: receipt for receipt in receipts}
        for dump_id in dropped:
            ledger.pop(dump_id, None)
        pq.write_table(
            pa.Table.from_pylist(list(map(msgspec.structs.asdict, ledger.values())), DUMPS.arrow), path
        )


def attempt(workspace: Workspace, dump: Dump) -> str:
    """Touching a refused file, or changing how files are read, has it tried again."""
    return f"{dump.modified_ns} {workspace.settings.annotate.derive_ids}"


def unread(workspace: Workspace, dumps: Iterable[Dump]) -> list[Dump]:
    ledger = load(workspace)
    return [
        dump
        for dump in dumps
        if dump.digest not in ledger or ledger[dump.digest].attempt not in (None, attempt(workspace, dump))
    ]


def take_alerts(workspace: Workspace) -> list[str]:
    """The problems with files that have not yet failed a run. Each is given out once."""
    with workspace.lock():
        alerted = [receipt for receipt in load(workspace).values() if receipt.alert]
        if alerted:
            update(workspace, [msgspec.structs.replace(receipt, alert=None) for receipt in alerted])
    return [str(receipt.alert) for receipt in alerted]


def record_counts(receipts: Collection[Receipt]) -> dict[str, int]:
    """What became of the input records. Each is counted under exactly one name."""
    fates = ("stored", "duplicates", "deleted", "notices", "skipped", "rejected")
    return {fate: sum(getattr(receipt, fate) for receipt in receipts) for fate in fates}
