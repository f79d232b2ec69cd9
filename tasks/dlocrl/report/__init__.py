"""One HTML file, with a map, that opens offline."""

from pathlib import Path

from dlocrl.workspace import Workspace


def write_report(workspace: Workspace) -> Path:
    from dlocrl.report.page import render

    # The page quotes tweets. A deletion holds this lock and removes the page, so none can slip back in.
    with workspace.lock():
        workspace.write(workspace.report, render(workspace).encode())
    return workspace.report
