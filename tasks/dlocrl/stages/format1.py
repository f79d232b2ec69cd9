"""The migration from workspace format 1, and the only code that knows that format.

The old files stay untouched until the new store is whole and says so in `format`. Only then do they go, so a
migration that is killed starts again, or has only that clearing left to do.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from dlocrl.errors import DlocrlError
from dlocrl.lake import deletions, history
from dlocrl.lake.engine import open_engine
from dlocrl.lake.locations import remove_folder, write_file
from dlocrl.lake.registry import Artifact, Shelf
from dlocrl.lake.tables import WHOLE, Transaction, read_groups
from dlocrl.resources import read_sql
from dlocrl.schema import store
from dlocrl.schema.declaration import conformed
from dlocrl.stages.forget import purge
from dlocrl.stages.manifest import Manifest, fingerprint
from dlocrl.stages.tracks import TRACKS
from dlocrl.track import Track
from dlocrl.workspace import FORMAT_VERSION, Workspace, stored_format

logger = logging.getLogger(__name__)

_FOLDERS = {
    "catalog": "catalog",
    "model": "models",
    "knowledge": "knowledge",
    "entity-model": "entity_models",
}
_WRITERS = ("store", "ingest", "catalog-build", "knowledge-build", "train", "train entities")
_OLD = (
    *("tweets", "mentions", "entities", "dumps", "rejects", "deletions", *_FOLDERS.values()),
    *("work/runs", "work/cache", "work/locks"),
)
_UNCLEARED = "format-1-files-remain"


def migrate(workspace: Workspace) -> None:
    lake = workspace.lake
    old = lake.root if stored_format(lake.root) == 1 else workspace.root / "store"
    if not isinstance(old, Path):
        raise DlocrlError(f"{old} has format 1. Run `dlocrl status` on a local copy, and upload that.")
    try:
        with FileLock(old / "work" / "upgrade.lock"), ExitStack() as writers:
            if stored_format(lake.root) == FORMAT_VERSION:
                return
            for name in _WRITERS:
                writers.enter_context(FileLock(old / "work" / "locks" / name, blocking=False))
            logger.info("Upgrading %s to workspace format %d", workspace.root, FORMAT_VERSION)
            if lake.root != old:
                lake.claim()
            for name in ("tables", "artifacts", "attempts"):
                remove_folder(lake.root / name)
            _copy_tables(workspace, old)
            for track in TRACKS:
                _copy_artifacts(workspace, track, old)
            write_file(old / _UNCLEARED, b"")
            write_file(lake.root / "format", f"{FORMAT_VERSION}\n".encode())
    except Timeout:
        raise DlocrlError("An older release is still working on this workspace. Stop it first.") from None
    except OSError as error:
        raise DlocrlError(f"{workspace.root} has format 1, and cannot be upgraded: {error}") from error


def clear_away(workspace: Workspace) -> None:
    for old in {workspace.root / "store", workspace.lake.root}:
        if not (isinstance(old, Path) and (old / _UNCLEARED).exists()):
            continue
        purge(workspace)
        write_file(old / "format", f"{FORMAT_VERSION}\n".encode())
        for name in _OLD:
            remove_folder(old / name)
        for name in ("history.json", _UNCLEARED):
            (old / name).unlink(missing_ok=True)


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!.]*.parquet")) if path.stem != "0-empty"}


def _spans(path: Path) -> list[dict[str, Any]]:
    """Each says up to which position of a day its versions reach."""
    return list(json.loads(pq.read_metadata(path).metadata[b"dlocrl"])["spans"]) if path.exists() else []


def _copy_tables(workspace: Workspace, old: Path) -> None:
    lake = workspace.lake
    if notices := [pq.ParquetFile(path).read() for path in _files(old / "deletions").values()]:
        # They count as not yet applied, so that any that was cut short is finished.
        deletions.record(lake.deletion_table, pa.concat_tables(notices))
    lake.tweets.transact(partial(_copy_tweets, old))
    for output in store.OUTPUTS:
        lake.annotations(output).transact(partial(_copy_annotations, old, output))
    lake.dumps.transact(partial(_copy_dumps, old))
    lake.rejects.transact(partial(_copy_rejects, old))
    if (old / "history.json").exists():
        past = json.loads((old / "history.json").read_bytes())
        suites = [{"name": name, **result} for name, result in past["suites"].items()]
        runs = [*past["runs"][:-1], *(run | {"suites": suites} for run in past["runs"][-1:])]
        lake.runs.transact(
            lambda transaction: transaction.replace_records(msgspec.convert(runs, list[history.Run]))
        )


def _copy_tweets(old: Path, transaction: Transaction) -> None:
    import numpy as np

    def converted(day: str, path: Path) -> Iterator[pa.Table]:
        # An arrival of 0 marks the tweets that were annotated before there was an entity model.
        spans = _spans(old / "mentions" / f"{day}.parquet")
        skipped = max((span["stop"] for span in spans if not span.get("had_entity_model")), default=0)
        for rows in read_groups(path):
            arrival = (rows["position"].to_numpy() >= skipped).astype(np.int64)
            rows = rows.append_column("platform", pa.repeat("x", len(rows))).append_column(
                "arrival", [arrival]
            )
            yield conformed(rows, store.TWEETS.arrow)

    for day, path in _files(old / "tweets").items():
        transaction.replace(day, converted(day, path))


def _copy_annotations(old: Path, output: store.Output, transaction: Transaction) -> None:
    import numpy as np
    import pyarrow.compute as pc

    def converted(day: str, path: Path) -> Iterator[pa.Table]:
        spans, columns = _spans(path), ["position", "lat", "is_retweet", *store.POST_KEYS.names[:4]]
        parts = list(read_groups(old / "tweets" / f"{day}.parquet", columns))
        if not (parts and spans):
            return
        tweets, stops = pa.concat_tables(parts), [span["stop"] for span in spans]
        tweets = tweets.filter(pc.field("position") < stops[-1])
        span = np.searchsorted(stops, tweets["position"].to_numpy(), side="right")
        stamps = zip(output.versions, ("catalog", "model", "overrides"), strict=True)
        marks = {name: tweets[name] for name in columns[2:]}
        marks |= {name: pa.array([s["stamp"].get(key, "") for s in spans]).take(span) for name, key in stamps}
        marks |= {"has_point": tweets["lat"].is_valid(), "plan": pa.repeat(0, len(tweets))}
        yield conformed(pa.table(marks), output.stored.arrow)
        for rows in read_groups(path):
            at = pc.index_in(rows["position"], tweets["position"])
            inherited = {name: column.take(at) for name, column in marks.items()}
            own = dict(zip(rows.column_names, rows.columns, strict=True))
            yield conformed(pa.table(inherited | own).filter(at.is_valid()), output.stored.arrow)

    for day, path in _files(old / output.table.name).items():
        transaction.replace(day, converted(day, path))


def _copy_dumps(old: Path, transaction: Transaction) -> None:
    ledgers = (rows for path in _files(old / "dumps").values() for rows in read_groups(path))
    # Without its `attempt`, a refused file is tried again by today's readers.
    transaction.replace(WHOLE, (conformed(rows.drop("attempt"), store.DUMPS.arrow) for rows in ledgers))


def _copy_rejects(old: Path, transaction: Transaction) -> None:
    files = _files(old / "rejects")
    for part in {digest[:2] for digest in files}:
        groups = (
            (digest, rows) for digest in files if digest[:2] == part for rows in read_groups(files[digest])
        )
        transaction.replace(
            part, (rows.append_column("dump_id", pa.repeat(d, len(rows))) for d, rows in groups)
        )


def _copy_artifacts(workspace: Workspace, track: Track, old: Path) -> None:
    registry = workspace.lake.registry
    for kind in (track.reference.kind, track.model.kind):
        root = old / _FOLDERS[kind]
        folders = {path.name: path for path in sorted(root.glob("[0-9]*")) if path.is_dir()}
        if not folders:
            continue
        previous = {
            v: json.loads((path / "version.json").read_bytes())["previous"] for v, path in folders.items()
        }
        # A copy may have dropped the link, or made it a folder. `.next` is a change that was cut short.
        records = (path for name in (".next", "current") if (path := root / name / "version.json").is_file())
        current = next((json.loads(path.read_bytes())["version"] for path in records), max(folders))

        with workspace.lake.scratch() as scratch:
            copies = {v: shutil.copytree(path, scratch / v) for v, path in folders.items()}
            for folder in copies.values():
                _convert(workspace, track, folder)
            registry.revise(registry.shelf(kind), copies, partial(_shelve, previous, current))
    _copy_attempt(workspace, track, old / _FOLDERS[track.model.kind])


def _shelve(previous: dict[str, str], current: str, shelf: Shelf, names: dict[str, str], commit: int) -> None:
    shelf.artifacts = [Artifact(version, folder, 1, previous[version]) for version, folder in names.items()]
    shelf.current = current


def _convert(workspace: Workspace, track: Track, folder: Path) -> None:
    (folder / "version.json").unlink()
    settings = fingerprint(track.reference.settings(workspace))
    if (path := folder / "knowledge.json").exists():
        made = json.loads(path.read_bytes())
        Manifest([made["digests"]], settings, made["file_names"]).write(folder)
        path.unlink()
    if (path := folder / "catalog.json").exists():
        made, now = json.loads(path.read_bytes()), workspace.settings
        inputs = made["inputs"]
        then = msgspec.convert(inputs["settings"], type(now.catalog)), inputs["derive_ids"]
        settings = settings if then == (now.catalog, now.annotate.derive_ids) else ""
        digests = [inputs["checkins"], inputs["venues"]]
        Manifest(digests, settings, made["file_names"], made["alerts"], made["is_stale"]).write(folder)
        path.unlink()
        _convert_catalog(folder, inputs["settings"])


def _convert_catalog(folder: Path, settings: dict[str, Any]) -> None:
    from dlocrl.lake.artifact_tables import table_path, write_tables
    from dlocrl.places.catalog import folder as catalog

    (folder / catalog.SETTINGS).write_text(json.dumps(settings), "utf-8")
    remove_folder(folder / "gazetteer")
    with open_engine() as database:
        for table in catalog.TABLES:
            path = table_path(folder, table)
            rows = pq.ParquetFile(path).read() if path.exists() else table.arrow.empty_table()
            database.register("old", conformed(rows, table.arrow))
            database.execute(f"CREATE TABLE {table.name} AS FROM old")
        for script in ("macros", "categories", "groups"):
            database.execute(read_sql(f"catalog/{script}.sql"))
        database.execute(
            "UPDATE pois SET category_group = category_group(category, name, kind),"
            " prominence = prominence(category, name, kind, 1, false)"
        )
        database.execute("ALTER TABLE pois RENAME TO uncounted_pois")
        database.execute(read_sql("catalog/districts.sql"))
        database.execute("ALTER TABLE uncounted_pois RENAME TO pois")
        write_tables(database, catalog.TABLES, folder)
    catalog.compile_for_models(folder)


def _copy_attempt(workspace: Workspace, track: Track, models: Path) -> None:
    """If nothing called for a new entity model before, nothing does now. Old place models are never run."""
    from dlocrl.stages.train.planning import Attempt, record_attempt, scan_labels

    if not (models / "last_attempt.json").exists():
        return
    profile = json.loads((models / "last_attempt.json").read_bytes())
    with suppress(DlocrlError):
        inputs, dumps = scan_labels(workspace, track)
        training, entities = workspace.settings.training, workspace.settings.entities
        settings = {name: getattr(training, name) for name in ("seed", "vectors", "teacher", "max_epochs")}
        files = [[(dump.source.name, dump.digest) for dump in some] for some in dumps.values()]
        then = [*files, settings | {"retrain_share": 0}, {"base_tagger": entities.base_tagger}]
        if hashlib.sha256(msgspec.json.encode(then)).hexdigest()[:16] == profile.pop("inputs"):
            record_attempt(workspace, track, Attempt(inputs, profile))
