"""Building a catalogue into a folder, and checking it."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.errors import DlocrlError
from dlocrl.lake.artifact_tables import open_table, table_path, write_tables
from dlocrl.places.catalog.folder import (
    SETTINGS,
    TABLES,
    compile_for_models,
    count_places,
)
from dlocrl.places.catalog.inboxes import InboxReader
from dlocrl.places.catalog.profiles import build_profiles, new_database, run_scripts
from dlocrl.places.overrides import EDITS_FILE, catalog_edits, edits_digest
from dlocrl.places.poi_ids import note_retired
from dlocrl.schema.catalog import POI_RECORDS, POI_REDIRECTS, POIS
from dlocrl.schema.store import REJECTS
from dlocrl.track import Build, Built
from dlocrl.validation import check_catalog_size, validate

logger = logging.getLogger(__name__)


def build_catalog(build: Build) -> Built:
    workspace, folder, edits = build.workspace, build.folder, catalog_edits(build.workspace)
    with new_database(folder.parent) as database:
        reader = InboxReader(workspace, database)
        for inbox, dumps in build.dumps.items():
            for dump in dumps:
                reader.read(inbox, dump)
        deletions = workspace.lake.deletions()
        deletions.install(database)
        run_scripts(database, "forget_checkins")
        if build.current:
            for table in (POIS, POI_RECORDS, POI_REDIRECTS):
                open_table(database, build.current, table).create_view(f"old_{table.name}")
            run_scripts(database, "earlier_ids")
        logger.info("Merging check-ins and venues into profiles")
        reader.alerts += build_profiles(database, workspace.settings.catalog, edits)
        write_tables(database, TABLES, folder)
    pq.write_table(pa.concat_tables(reader.rejects), table_path(folder, REJECTS))
    (folder / SETTINGS).write_bytes(msgspec.json.encode(workspace.settings.catalog))
    (folder / EDITS_FILE).write_bytes(edits_digest(edits))
    if build.current:
        note_retired(build.current, folder)

    pa.default_memory_pool().release_unused()
    with ThreadPoolExecutor(1) as thread:
        compiled = thread.submit(compile_for_models, folder)
        _check(build, reader.alerts)
        compiled.result()
    return Built(f"{count_places(folder):,} places", reader.alerts, deletions.revision)


def _check(build: Build, alerts: Sequence[str]) -> None:
    places = count_places(build.folder)
    if not places:
        cause = (
            "The inboxes give no places, so no catalogue was published. A place needs a venue list, or"
            f" check-ins by {build.workspace.settings.catalog.min_authors} distinct authors"
            " (min_authors), inside any bounding_box. Check-ins with no author count as one person's, and"
            " homes are left out."
        )
        raise DlocrlError("\n".join([*alerts, cause]))
    for table in TABLES:
        validate(build.suites, table, table_path(build.folder, table))
        pa.default_memory_pool().release_unused()
    if build.current and not build.accept_drift:
        check_catalog_size(build.suites, places, count_places(build.current))
