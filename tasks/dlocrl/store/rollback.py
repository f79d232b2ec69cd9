"""Going back to the catalogue, knowledge base or model that was current before."""

import logging
from typing import Literal

from dlocrl.errors import DlocrlError
from dlocrl.store import history
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)


def rollback(workspace: Workspace, what: Literal["catalog", "model", "knowledge", "entity-model"]) -> str:
    """Returns the version that is now current."""
    versions = {
        "catalog": workspace.catalogs,
        "model": workspace.models,
        "knowledge": workspace.knowledge,
        "entity-model": workspace.entity_models,
    }[what]
    with history.recorded(workspace, "rollback") as run, versions.lock():
        current = versions.current()
        previous = current and versions.previous(current)
        if not previous:
            raise DlocrlError(f"There is no earlier {what} to go back to. Nothing was changed.")
        versions.make_current(previous)
        run.summary = f"The {what} went back from {current} to {previous}"
    logger.info("%s. Published rows stay as they are until `dlocrl backfill --stale`.", run.summary)
    return previous
