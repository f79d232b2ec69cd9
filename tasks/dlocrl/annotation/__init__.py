"""The annotate stage: `ingest`, `plan`, `annotate_item` for each item, then `finish`."""

from dlocrl.annotation.planning import plan
from dlocrl.annotation.publishing import Summary
from dlocrl.annotation.stage import annotate, annotate_item, backfill, finish, ingest

__all__ = ["Summary", "annotate", "annotate_item", "backfill", "finish", "ingest", "plan"]
