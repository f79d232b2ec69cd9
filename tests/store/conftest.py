import json

import pytest

from dlocrl.store.database import connect
from dlocrl.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    """An empty workspace, under a name that SQL, globs and Hive partitioning could each misread."""
    root = tmp_path / "o'neil [1] day=2"
    Workspace.create(root)
    (root / "dlocrl.toml").write_text("[inbox]\nsettle_seconds = 0\n")
    return Workspace.open(root)


@pytest.fixture
def post():
    def make(tweet_id, day=1, author="7", text=None, point=None, **more):
        return {
            "id_str": str(tweet_id),
            "created_at": day and f"2024-05-{day:02}T12:00:00Z",
            "text": text or f"tweet number {tweet_id}",
            "user": {"id_str": author},
            "coordinates": point and {"type": "Point", "coordinates": point[::-1]},
            **more,
        }

    return make


@pytest.fixture
def drop():
    def write(workspace, name, records):
        path = workspace.inbox("tweets") / name
        path.write_text("".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records))
        return path

    return write


@pytest.fixture
def ask():
    def fetch(workspace, query):
        with connect(workspace) as database:
            return database.execute(query).fetchall()

    return fetch
