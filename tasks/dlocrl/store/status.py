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
from dlocrl.store.stamp import current_stamp, missing_entity_input
from dlocrl.versions import Versions
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)


class VersionStatus(msgspec.Struct):
    current: str | None
    previous: str | None
    kept: list[str]


class EntityStatus(msgspec.Struct):
    knowledge: VersionStatus
    model: VersionStatus
    metrics: dict[str, Any]
    label_source: str | None
    rows: int
    missing: str | None


class Status(msgspec.Struct):
    """Days are partition names: `2024-03-01`, or `undated-000001`. Runs come oldest first.

    A day is pending or stale if its mentions or its entities are.
    """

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
    entities: EntityStatus | None
    """None in a workspace that has nothing for them."""


def status(workspace: Workspace) -> Status:
    card = _card(workspace.models)
    inbox, receipts = scan_inbox(workspace, "tweets"), ledger.load(workspace)
    stored, past = partitions.load(workspace).values(), history.load(workspace)
    try:
        stamp = current_stamp(workspace)
    except DlocrlError as error:
        logger.warning("Stale days are not known until this is put right: %s", error)
        stamp = None
    days = [(partition, stamp) for partition in stored]
    if entity_stamp := current_stamp(workspace, "entities"):
        days += [(partition, entity_stamp) for partition in partitions.load(workspace, "entities").values()]
    return Status(
        catalog=_version_status(workspace.catalogs),
        model=_version_status(workspace.models),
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
        pending_days=sorted({day.name for day, _ in days if day.is_pending}),
        stale_days=sorted({day.name for day, current in days if current and day.is_stale(current)}),
        records=ledger.record_counts(receipts.values()),
        runs=past.runs,
        suites=past.suites,
        entities=_entity_status(workspace),
    )


def _entity_status(workspace: Workspace) -> EntityStatus | None:
    missing, card = missing_entity_input(workspace), _card(workspace.entity_models)
    if not (missing or workspace.knowledge.current()):
        return None
    return EntityStatus(
        knowledge=_version_status(workspace.knowledge),
        model=_version_status(workspace.entity_models),
        metrics=card.get("metrics", {}),
        label_source=card.get("label_source"),
        rows=sum(partition.mentions.rows for partition in partitions.load(workspace, "entities").values()),
        missing=missing,
    )


def _card(models: Versions) -> Any:
    current = models.current()
    return json.loads((models.path(current) / "model.json").read_bytes()) if current else {}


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
