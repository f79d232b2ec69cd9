"""Where a workspace stands."""

import json
import logging
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.schema.store import REJECTS
from dlocrl.store import history, ledger, partitions
from dlocrl.store.dumps import scan_inbox
from dlocrl.store.stamp import current_stamp
from dlocrl.versions import Versions
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)


class VersionStatus(msgspec.Struct):
    current: str | None
    previous: str | None
    kept: list[str]


class Status(msgspec.Struct):
    """Days are partition names: `2024-03-01`, or `undated-000001`. Runs come oldest first."""

    catalog: VersionStatus
    model: VersionStatus
    metrics: dict[str, Any]
    label_source: str | None
    tweets: int
    mentions: int
    pending_dumps: list[str]
    copying_dumps: list[str]
    refused_dumps: dict[str, str]
    pending_days: list[str]
    stale_days: list[str]
    records: dict[str, int]
    runs: list[history.Run]
    suites: dict[str, history.SuiteResult]


def status(workspace: Workspace) -> Status:
    model = _version_status(workspace.models)
    card = (
        json.loads((workspace.models.path(model.current) / "model.json").read_bytes())
        if model.current
        else {}
    )
    inbox, receipts = scan_inbox(workspace, "tweets"), ledger.load(workspace)
    stored, past = partitions.load(workspace).values(), history.load(workspace)
    try:
        stamp = current_stamp(workspace)
    except DlocrlError as error:
        logger.warning("Stale days are not known until this is put right: %s", error)
        stamp = None
    return Status(
        catalog=_version_status(workspace.catalogs),
        model=model,
        metrics=card.get("metrics", {}),
        label_source=card.get("label_source"),
        tweets=sum(partition.tweets.rows for partition in stored),
        mentions=sum(partition.mentions.rows for partition in stored),
        pending_dumps=[dump.name for dump in ledger.unread(workspace, inbox.dumps)],
        copying_dumps=inbox.copying,
        refused_dumps=_refused_by_catalog(workspace)
        | {
            dump.name: refusal
            for dump in inbox.dumps
            if dump.digest in receipts and (refusal := receipts[dump.digest].refusal)
        },
        pending_days=[partition.name for partition in stored if partition.is_pending],
        stale_days=[partition.name for partition in stored if stamp and partition.is_stale(stamp)],
        records=ledger.record_counts(receipts.values()),
        runs=past.runs,
        suites=past.suites,
    )


def _refused_by_catalog(workspace: Workspace) -> dict[str, str]:
    try:
        rejects = pq.ParquetFile(workspace.catalogs.link / f"{REJECTS.name}.parquet").read()
    except (OSError, pa.ArrowInvalid):
        # A damaged catalogue must not hide the rest.
        return {}
    return {row["dump"]: row["reason"] for row in rejects.filter(rejects["line"].is_null()).to_pylist()}


def _version_status(versions: Versions) -> VersionStatus:
    current = versions.current()
    return VersionStatus(current, current and versions.previous(current), versions.all())
