"""Loading a workspace's models, with its catalogue and overrides."""

from contextlib import ExitStack, suppress

from dlocrl.overrides import load_overrides
from dlocrl.workspace import Workspace
from dlocrl_models.annotator import Annotator


def load_annotator(workspace: Workspace, catalog: str, model: str) -> Annotator:
    """Under the catalogues' lock, or a deletion could leave it with arrays from before and from after."""
    catalog_dir = workspace.catalogs.path(catalog)
    with ExitStack() as held:
        # Someone who may only read the workspace cannot take the lock.
        with suppress(OSError):
            held.enter_context(workspace.catalogs.lock())
        overrides, _ = load_overrides(workspace, catalog_dir)
        return Annotator.load(workspace.models.path(model), catalog_dir, overrides)
