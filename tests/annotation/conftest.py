import json
import shutil
import subprocess
import sys

import pytest

from dlocrl.store.database import connect


@pytest.fixture(scope="session")
def ask():
    def fetch(workspace, query="SELECT * EXCLUDE (model_version) FROM mentions ORDER BY ALL"):
        with connect(workspace) as database:
            return database.execute(query).fetchall()

    return fetch


@pytest.fixture(scope="session")
def undisturbed(annotated_original, ask):
    """The mentions of a plain run."""
    return ask(annotated_original)


@pytest.fixture(scope="session")
def linking_text(annotated_original, ask):
    query = """SELECT text FROM tweets JOIN mentions USING (tweet_id)
        WHERE tweets.lat IS NULL AND NOT tweets.is_retweet ORDER BY link_confidence DESC, text LIMIT 1"""
    return ask(annotated_original, query)[0][0]


@pytest.fixture
def drop():
    def write(workspace, name, texts, day="2024-03-05", first_id=1, extra=(), **fields):
        rows = [
            {
                "id_str": str(n),
                "created_at": f"{day}T10:00:00Z",
                "text": text,
                "user": {"id_str": "7"},
                **fields,
            }
            for n, text in enumerate(texts, first_id)
        ]
        (workspace.inbox("tweets") / name).write_text("".join(json.dumps(r) + "\n" for r in [*rows, *extra]))

    return write


@pytest.fixture
def promote():
    """Publish the same weights as a new version."""

    def publish(workspace, what="models"):
        versions = getattr(workspace, what)
        with workspace.scratch("model") as folder:
            shutil.copytree(versions.link, folder, dirs_exist_ok=True)
            return versions.publish(folder)

    return publish


@pytest.fixture
def start():
    started = []

    def popen(workspace, *arguments, **options):
        command = [sys.executable, "-m", "dlocrl", "-w", workspace.root, *arguments]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.wait()
