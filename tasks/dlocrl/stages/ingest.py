"""The ingest stage: store the tweets of each new dump, and obey its notices."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import pyarrow as pa

from dlocrl.lake import deletions, history
from dlocrl.lake.inbox import Dump
from dlocrl.lake.tables import Transaction, read_groups
from dlocrl.stages import receipts
from dlocrl.stages.forget import apply_deletions
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Track
from dlocrl.validation.gate import start_checker
from dlocrl.workspace import Workspace

if TYPE_CHECKING:
    from dlocrl.stages.staging import StagedDump

logger = logging.getLogger(__name__)

_TWEETS_PER_MERGE = 2_000_000


def ingest(
    workspace: Workspace, tracks: Sequence[Track] = TRACKS, meanwhile: Iterable[Callable[[], object]] = ()
) -> list[str]:
    """Returns the problems with the files that this call was the first to read.

    Reading runs mostly outside Python, so if there is any, a thread calls each of `meanwhile`.
    """
    lake, inbox = workspace.lake, workspace.scan("tweets")
    apply_deletions(workspace, tracks)
    known, present = receipts.load(lake.dumps.snapshot()), {dump.digest for dump in inbox.dumps}
    if gone := {key for key, receipt in known.items() if receipt.refusal and key not in present}:
        lake.dumps.transact(partial(_record, [], gone))
    alerts = []
    if unread := receipts.unread(workspace, inbox.dumps, known):
        start_checker()
        # Arrow has both threads import pandas, and two imports of one package at once can fail.
        import pandas  # noqa: F401

        with history.recorded(lake.runs, "ingest") as run, ThreadPoolExecutor(1) as background:
            for function in meanwhile:
                background.submit(function)
            alerts = _store(workspace, tracks, unread, run)
            run.summary = f"Read {len(unread):,} dumps"
        known = receipts.load(lake.dumps.snapshot())
    else:
        logger.info("inbox/tweets holds no new dump.")
    for receipt in known.values():
        if receipt.refusal and receipt.dump_id in present and f"Refused {receipt.refusal}" not in alerts:
            logger.warning("Still refused, until it is removed or replaced: %s", receipt.refusal)
    return alerts


def _store(workspace: Workspace, tracks: Sequence[Track], dumps: list[Dump], run: history.Run) -> list[str]:
    """Small dumps share a merge, since each merge rewrites the days that it touches.

    Each step can be repeated, and the receipts come last, so after a crash the dumps are read again.
    """
    from dlocrl.stages.merging import merge
    from dlocrl.stages.server_ids import follow_server_ids
    from dlocrl.stages.staging import stage

    lake, waiting, alerts = workspace.lake, dumps[::-1], []
    while waiting:
        with lake.scratch() as scratch:
            staged, count = [], 0
            while waiting and count < _TWEETS_PER_MERGE:
                logger.info("Reading %s", waiting[-1].name)
                if read := stage(workspace, waiting.pop(), scratch, count):
                    staged.append(read)
                    count += read.receipt.duplicates
            # First, so that an edited post's older text makes way for the new.
            if notices := [table for dump in staged for table in dump.notices]:
                deletions.record(lake.deletion_table, pa.concat_tables(notices))
            follow_server_ids(lake, staged)
            apply_deletions(workspace, tracks)
            if with_posts := [dump for dump in staged if dump.receipt.duplicates]:
                counts = lake.tweets.transact(partial(merge, lake, with_posts, run.suites))
                for receipt in (dump.receipt for dump in with_posts):
                    receipt.stored, receipt.deleted = counts[receipt.dump_id]
                    receipt.duplicates -= receipt.stored + receipt.deleted
            lake.rejects.transact(partial(_add_rejects, [dump for dump in staged if dump.receipt.rejected]))
            alerts += lake.dumps.transact(partial(_record, staged, ()))
        for receipt in (dump.receipt for dump in staged if not dump.receipt.refusal):
            fates = (
                f"{count:,} {name}" for name, count in receipts.record_counts([receipt]).items() if count
            )
            logger.info("%s: %s", receipt.dump, ", ".join(fates) or "empty")
    pa.default_memory_pool().release_unused()
    return alerts


def _add_rejects(staged: Sequence["StagedDump"], transaction: Transaction) -> None:
    """A dump's partition follows from its digest, so reading it again replaces its rows."""
    import pyarrow.compute as pc

    for part in {dump.receipt.dump_id[:2] for dump in staged}:
        dumps = {dump.receipt.dump_id: dump for dump in staged if dump.receipt.dump_id[:2] == part}
        others = [rows.filter(~pc.field("dump_id").isin(list(dumps))) for rows in transaction.read(part)]
        transaction.replace(part, chain(others, *(read_groups(dump.rejects) for dump in dumps.values())))


def _record(staged: Sequence["StagedDump"], gone: Collection[str], transaction: Transaction) -> list[str]:
    """Of two runs that read one dump, the first to get here answers for it."""
    known = {key: receipt for key, receipt in receipts.load(transaction).items() if key not in gone}
    new = [dump for dump in staged if not (old := known.get(dump.receipt.dump_id)) or old.refusal]
    alerts = [
        dump.alert
        for dump in new
        if dump.alert and not (dump.receipt.refusal and dump.receipt.dump_id in known)
    ]
    transaction.replace_records((known | {dump.receipt.dump_id: dump.receipt for dump in new}).values())
    return alerts
