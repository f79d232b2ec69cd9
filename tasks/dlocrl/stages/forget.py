"""Making what is stored obey the recorded deletions: first hiding the rows, then purging their files.

Each table and each kind of artifact records the deletions that it obeys, so any run can finish the work.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from dlocrl.lake import deletions as deletion_log
from dlocrl.lake import history, manifests
from dlocrl.lake.deletions import Deletions, without_points
from dlocrl.lake.engine import open_engine, view_files
from dlocrl.lake.locations import remove_folder, write_file
from dlocrl.lake.registry import Shelf
from dlocrl.lake.store import ID_COLUMNS, Lake
from dlocrl.lake.tables import ConflictError, DataFile, Transaction, marked
from dlocrl.resources import read_sql
from dlocrl.schema.store import DELETIONS, TWEETS, Output
from dlocrl.stages import shards
from dlocrl.stages.manifest import Manifest
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Track
from dlocrl.workspace import Workspace

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

logger = logging.getLogger(__name__)


def forget(
    workspace: Workspace,
    tweet_ids: Iterable[str] = (),
    author_ids: Iterable[str] = (),
    tracks: Sequence[Track] = TRACKS,
) -> int:
    """Remove these tweets and authors everywhere, for good. Returns how many stored tweets went."""
    requests = [{"kind": "delete", "tweet_id": tweet_id} for tweet_id in tweet_ids]
    requests += [{"kind": "author", "author_id": author_id} for author_id in author_ids]
    with history.recorded(workspace.lake.runs, "forget") as run:
        deletion_log.record(workspace.lake.deletion_table, pa.Table.from_pylist(requests, DELETIONS.arrow))
        run.summary = f"Removed {(removed := apply_deletions(workspace, tracks)):,} stored tweets"
        purge(workspace, tracks)
    logger.info(
        "%s. These ids stay out of every table from now on. Files in the inbox are yours to delete."
        " `dlocrl train` replaces a model that learnt from a label among them.",
        run.summary,
    )
    return removed


def apply_deletions(workspace: Workspace, tracks: Sequence[Track] = TRACKS) -> int:
    """Hide whatever the recorded deletions cover. Returns how many stored tweets went."""
    return _hide(workspace, tracks)[0] if workspace.lake.is_deletion_unfinished() else 0


def purge(workspace: Workspace, tracks: Sequence[Track] = TRACKS) -> None:
    """End a run: remove the files that held deleted rows, after the grace, and whatever else is left over."""
    lake = workspace.lake
    if lake.is_deletion_unfinished():
        _, revision = _hide(workspace, tracks)
        files = [file for table in lake.posts for file in table.dead_files()]
        folders = lake.registry.dead_folders()
        for table in (*lake.posts, lake.registry.table):
            manifests.refresh(table)
        if (files or folders) and (grace := workspace.settings.grace_seconds):
            logger.info("Giving running queries %g s to end before deleted rows are purged.", grace)
            time.sleep(grace)
        for file in files:
            file.unlink(missing_ok=True)
        for folder in folders:
            remove_folder(folder)
        shards.discard_obsolete(lake)
        write_file(lake.purge_marker, str(revision).encode())
    else:
        shards.discard_obsolete(lake)
    lake.sweep()


def _hide(workspace: Workspace, tracks: Sequence[Track]) -> tuple[int, int]:
    """The tweets removed, and the revision that everything obeys."""
    lake, removed, revision = workspace.lake, 0, 0
    while (deletions := lake.deletions()).revision > revision:
        # These two may record more deletions, and go first so that each day changes only once.
        for track in tracks:
            _erase_reference(workspace, track, deletions)
        _name_tweets(lake, deletions)
        if lake.deletions().revision > deletions.revision:
            continue
        revision = deletions.revision
        removed += lake.tweets.transact(partial(_hide_tweets, deletions))
        for track in tracks:
            lake.annotations(track.output).transact(partial(_hide_annotations, track.output, deletions))
            for remove in track.on_deletion:
                remove(workspace, deletions)
    # Last, since the report quotes tweets and shows the catalogue's places.
    workspace.report.unlink(missing_ok=True)
    return removed, revision


def _name_tweets(lake: Lake, deletions: Deletions) -> None:
    """Labels and models know a post by its own id, so record that for each post that is named otherwise."""

    def name(tweets: Transaction) -> None:
        if tweets.deletions_applied >= deletions.revision:
            return
        with open_engine(tweets.scratch / "spill") as connection:
            deletions.since(tweets.deletions_applied).install(connection)
            if connection.sql("FROM deletions WHERE kind = 'author' LIMIT 1").fetchall():
                view_files(
                    connection, "stored", [file.location for file in tweets.files.values()], TWEETS.arrow
                )
                named = connection.sql(read_sql("store/forgetting.sql")).to_arrow_table()
                deletion_log.record(lake.deletion_table, named)
            deleted = connection.sql(
                "SELECT tweet_id, tweet_id FROM deletions WHERE kind = 'delete' ORDER BY 1"
            )
            if files := tweets.overlapping(["server_id"], deleted.fetchall()):
                view_files(connection, "served", [file.location for file in files], TWEETS.arrow)
                named = connection.sql(read_sql("store/deleted_by_server_id.sql")).to_arrow_table()
                deletion_log.record(lake.deletion_table, named)

    # It changes no tweet, but must start again if a file is purged under it.
    lake.tweets.transact(name)


def _view_suspects(
    connection: "DuckDBPyConnection", name: str, transaction: Transaction, deletions: Deletions
) -> dict[str, DataFile]:
    """Install the deletions that are new to the table, and make a view of the files that they may touch."""
    deletions.since(transaction.deletions_applied).install(connection)
    ids = connection.sql(read_sql("store/deleted_ids.sql")).to_arrow_table()[0].to_pylist()
    by_id = None not in ids
    files = (
        transaction.overlapping(ID_COLUMNS, [(i, i) for i in ids]) if by_id else transaction.files.values()
    )
    view_files(connection, name, [file.location for file in files], transaction.table.declared.arrow)
    # Committed even if no row goes, so that a writer who has not seen these deletions starts again.
    transaction.applies_deletions = deletions.revision
    return {file.name: file for file in files}


def _hide_tweets(deletions: Deletions, transaction: Transaction) -> int:
    if transaction.deletions_applied >= deletions.revision:
        return 0
    with open_engine(transaction.scratch / "spill") as connection:
        files = _view_suspects(connection, "stored", transaction, deletions)
        affected = connection.sql(read_sql("store/affected_tweets.sql")).to_arrow_table()
    for name, deleted, scrubbed in zip(*affected.columns, strict=True):
        file = files[name.as_py()]
        groups = marked(file.location, deleted.values, scrubbed.values)
        kept = (without_points(rows, is_scrubbed).filter(~is_gone) for rows, is_gone, is_scrubbed in groups)
        transaction.replace(file.partition, kept)
    return sum(map(len, affected["deleted"]))


def _hide_annotations(output: Output, deletions: Deletions, transaction: Transaction) -> None:
    """A tweet that stays and loses its rows is pending again."""
    if transaction.deletions_applied >= deletions.revision:
        return
    with open_engine(transaction.scratch / "spill") as connection:
        files = _view_suspects(connection, "annotations", transaction, deletions)
        view_void_annotations(connection, output)
        void = connection.sql("SELECT file, list(row) FROM void_annotations GROUP BY file").to_arrow_table()
    for name, numbers in zip(*void.columns, strict=True):
        file = files[name.as_py()]
        kept = (rows.filter(~is_void) for rows, is_void in marked(file.location, numbers.values))
        transaction.replace(file.partition, kept)


def view_void_annotations(connection: "DuckDBPyConnection", output: Output) -> None:
    """From the views `annotations` and `deletions`, define `void_annotations`."""
    # The ids lie in the widest column, which is not worth reading until something has been withdrawn.
    is_needed = connection.sql("FROM deletions WHERE kind = 'withdrawn' LIMIT 1").fetchall()
    named = output.named_ids if is_needed else "[]::VARCHAR[]"
    connection.execute(
        f"CREATE TEMP VIEW named AS SELECT tweet_id, plan, unnest({named}) AS id FROM annotations"
    )
    connection.execute(read_sql("store/void_annotations.sql"))


def erased_copy(track: Track, source: Path, target: Path, deletions: Deletions) -> list[str] | None:
    withdrawn = track.reference.erase(source, target, deletions) if track.reference.erase else None
    if withdrawn is not None:
        manifest = Manifest.read(source)
        manifest.is_stale = True
        manifest.write(target)
    return withdrawn


def _erase_reference(workspace: Workspace, track: Track, deletions: Deletions) -> None:
    """Give each kept version that holds a deleted post a new folder, all in one commit."""
    lake, kind = workspace.lake, track.reference.kind
    withdrawn: set[str] = set()

    def enter(shelf: Shelf, folders: dict[str, str], commit: int) -> None:
        rows = [{"kind": "withdrawn", "reference_id": id, "before_plan": commit} for id in sorted(withdrawn)]
        deletion_log.record(lake.deletion_table, pa.Table.from_pylist(rows, DELETIONS.arrow))
        for artifact in shelf.artifacts:
            artifact.folder = folders.get(artifact.version, artifact.folder)
        shelf.deletions_applied = deletions.revision

    while (
        track.reference.erase and (seen := lake.registry.shelf(kind)).deletions_applied < deletions.revision
    ):
        with lake.scratch() as scratch, suppress(ConflictError), lake.registry.unless_revised(seen):
            copies = {}
            for version in (artifact.version for artifact in seen.artifacts):
                source, new = lake.registry.folder(kind, version), deletions.since(seen.deletions_applied)
                if (ids := erased_copy(track, source, scratch / version, new)) is not None:
                    logger.info("Erasing deleted posts from %s %s", track.reference.noun, version)
                    copies[version] = scratch / version
                    withdrawn.update(ids)
            lake.registry.revise(seen, copies, enter)
