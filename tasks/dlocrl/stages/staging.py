"""Reading a dump into a scratch folder. Nothing of it is published until the whole file has been read."""

import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.errors import RefusedFileError
from dlocrl.lake.inbox import Dump
from dlocrl.places.catalog.checkins import is_checkin
from dlocrl.readers import read_posts
from dlocrl.schema.declaration import conformed
from dlocrl.schema.store import STORED_REJECTS, TWEETS
from dlocrl.stages.receipts import Receipt, attempt
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

STAGED = TWEETS.arrow.append(pa.field("position", pa.int64()))
# An X archive's posts take their author and their long texts from these files beside them.
_COMPANIONS = ("account.js", "note-tweet.js")


@dataclass
class StagedDump:
    """In `posts`, a position is the place in this run's input. Until merged, all count as duplicates."""

    receipt: Receipt
    posts: Path
    rejects: Path
    first_position: int
    notices: list[pa.Table] = field(default_factory=list)
    alert: str | None = None
    has_server_ids: bool = False


def stage(workspace: Workspace, dump: Dump, folder: Path, first_position: int = 0) -> StagedDump | None:
    """None if the file changed while it was read."""
    receipt = Receipt(dump.name, dump.digest, datetime.now(UTC))
    staged = StagedDump(
        receipt, folder / f"{dump.digest}.posts", folder / f"{dump.digest}.rejects", first_position
    )
    try:
        with workspace.lake.scratch() as download:
            _read(workspace, dump.fetched(download, _COMPANIONS if dump.name.endswith(".js") else ()), staged)
    except (RefusedFileError, PermissionError, FileNotFoundError) as error:
        staged.notices, staged.alert = [], f"Refused {error}"
        staged.receipt = Receipt(
            dump.name, dump.digest, receipt.read_at, refusal=str(error), attempt=attempt(workspace, dump)
        )
    if not dump.is_unchanged():
        logger.warning("%s changed while it was read, and is left for a later run", dump.name)
        return None
    records = receipt.duplicates + receipt.notices + receipt.rejected
    if not staged.alert and workspace.settings.ingest.has_too_many_bad_rows(receipt.rejected, records):
        staged.alert = (
            f"{dump.name}: {receipt.rejected:,} of {records:,} records are bad. The `rejects` view says why."
        )
    return staged


def _read(workspace: Workspace, dump: Dump, staged: StagedDump) -> None:
    receipt = staged.receipt
    with (
        pq.ParquetWriter(
            staged.posts, STAGED, use_dictionary=["dump", "dump_id"], write_statistics=False
        ) as posts,
        pq.ParquetWriter(staged.rejects, STORED_REJECTS.arrow) as rejects,
    ):
        for batch in read_posts(
            dump.path, workspace.settings.annotate.derive_ids, workspace.settings.columns
        ):
            for warning in batch.warnings:
                logger.warning("%s", warning if dump.path.name in warning else f"{dump.name}: {warning}")
            if len(batch.posts):
                positions = np.arange(len(batch.posts)) + staged.first_position + receipt.duplicates
                flags = is_checkin(batch.posts["text"].combine_chunks())
                posts.write_table(_as(STAGED, batch.posts, dump, is_checkin=flags, position=positions))
                staged.has_server_ids |= batch.posts["server_id"].null_count < len(batch.posts)
            if len(batch.rejects):
                rejects.write_table(_as(STORED_REJECTS.arrow, batch.rejects, dump))
            if len(batch.notices):
                staged.notices.append(batch.notices)
            receipt.duplicates += len(batch.posts)
            receipt.rejected += len(batch.rejects)
            receipt.notices += len(batch.notices)
            receipt.skipped += batch.skipped


def _as(schema: pa.Schema, rows: pa.Table, dump: Dump, **more: pa.Array) -> pa.Table:
    origin = {"dump": pa.repeat(dump.name, len(rows)), "dump_id": pa.repeat(dump.digest, len(rows))}
    return conformed(
        pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | origin | more), schema
    )
