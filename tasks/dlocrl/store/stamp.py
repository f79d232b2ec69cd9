"""What new mentions would be made with."""

from dlocrl.overrides import load_overrides
from dlocrl.store.partitions import Stamp
from dlocrl.workspace import Workspace


def current_stamp(workspace: Workspace) -> Stamp | None:
    """None until there are both a catalogue and a model."""
    catalog, model = workspace.catalogs.current(), workspace.models.current()
    if not (catalog and model):
        return None
    _, fingerprint = load_overrides(workspace, workspace.catalogs.path(catalog))
    return Stamp(catalog, model, fingerprint)
