"""Workspaces made from the synthetic sample. Each test gets its own copy, and no network."""

import gc
import os
import shutil
import socket
from pathlib import Path
from uuid import uuid4

import pytest
from filelock import FileLock

import support
from dlocrl.lake.locations import locate
from dlocrl.sample import add_entities, write_sample
from dlocrl.stages.annotate import annotate
from dlocrl.stages.build import build
from dlocrl.stages.tracks import ENTITIES, PLACES
from dlocrl.stages.train import train
from dlocrl.workspace import Workspace
from s3_server import BUCKET, s3_server

LOOPBACK = ("127.0.0.1", "::1", "localhost")
LONGEST_FILES = ("test_up", "test_promises", "test_cluster", "test_run", "test_wheel", "test_place_training")

# As in a command. Otherwise a third of the time goes on scanning what the libraries made at import.
gc.set_threshold(200_000)
os.environ["HF_HUB_OFFLINE"] = "1"
for name in [name for name in os.environ if name.startswith(("AWS_", "DLOCRL_WORKSPACE"))]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_collection_modifyitems(items):
    """A worker takes a whole file at a time, so no long one may be left until last."""
    rank = {name: at for at, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: rank.get(item.path.stem, len(rank)))


@pytest.fixture(autouse=True, scope="session")
def no_network():
    connect = socket.socket.connect

    def connect_locally(self, address):
        if self.family != socket.AF_UNIX and address[0] not in LOOPBACK:
            pytest.fail(f"A test tried to reach {address}.")
        return connect(self, address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", connect_locally)
        yield


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    if shutil.which("weed") is None:
        assert not os.environ.get("CI"), "CI must install SeaweedFS"
        pytest.skip("needs SeaweedFS's weed")
    with s3_server(tmp_path_factory.mktemp("s3")) as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in (variables | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}).items():
            patch.setenv(name, value)
        yield locate(f"s3://{BUCKET}")


@pytest.fixture
def folder(tmp_path):
    """A name that SQL, globs, URIs and Hive partitioning could each misread."""
    return tmp_path / "o'neil [1] 100%25 day=2"


@pytest.fixture(params=["folder", "s3"])
def anywhere(request, folder):
    """Where to put a workspace: the test runs on a folder and on an S3 server."""
    return folder if request.param == "folder" else request.getfixturevalue("bucket") / f"it's {uuid4().hex}"


@pytest.fixture
def city(folder):
    """An empty workspace with the stand-in tracks."""
    return support.City(support.new_workspace(folder))


@pytest.fixture(scope="session")
def copy_workspace():
    return support.copy_workspace


def quick_sample(root):
    settings = write_sample(root).root / "dlocrl.toml"
    settings.write_text("grace_seconds = 0\n" + settings.read_text())
    return Workspace.open(root)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Workspaces that all workers share, and none may change.

    DLOCRL_TEST_CACHE names a folder that keeps them from one test run to the next.
    """
    base = tmp_path_factory.getbasetemp()
    this_run = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    cache = Path(os.environ.get("DLOCRL_TEST_CACHE") or this_run)

    def made_once(name, make):
        root, done = cache / name, cache / f"{name}.done"
        with FileLock(cache / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(root, ignore_errors=True)
                make(root)
                done.touch()
        return Workspace.open(root)

    return made_once


@pytest.fixture(scope="session")
def trained_original(made_once):
    return made_once("trained", lambda root: build(quick_sample(root), PLACES))


@pytest.fixture(scope="session")
def annotated_original(made_once, trained_original):
    return made_once("annotated", lambda root: annotate(support.copy_workspace(trained_original, root)))


@pytest.fixture(scope="session")
def entity_trained_original(made_once, trained_original):
    """It also has a knowledge base and an entity model."""

    def make(root):
        workspace = support.copy_workspace(trained_original, root)
        add_entities(workspace)
        build(workspace, ENTITIES)
        train(workspace, ENTITIES)

    return made_once("entities", make)


@pytest.fixture(scope="session")
def entity_original(made_once, entity_trained_original):
    return made_once(
        "annotated-entities", lambda root: annotate(support.copy_workspace(entity_trained_original, root))
    )


@pytest.fixture
def entity_workspace(entity_original, copy_workspace, tmp_path):
    """Every stage done, for entities too."""
    return copy_workspace(entity_original, tmp_path / "entities")


@pytest.fixture
def sample_workspace(tmp_path):
    """Full inboxes, and nothing built."""
    return quick_sample(tmp_path / "sample")


@pytest.fixture
def trained_workspace(trained_original, copy_workspace, tmp_path):
    """A catalogue and the base model, with the tweets still waiting in the inbox."""
    return copy_workspace(trained_original, tmp_path / "trained")


@pytest.fixture
def annotated_workspace(annotated_original, copy_workspace, tmp_path):
    """Every stage done."""
    return copy_workspace(annotated_original, tmp_path / "annotated")


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright holds an event loop that other tests would trip over."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=["desktop", "phone"])
def screen(request):
    return request.param


@pytest.fixture
def new_page(browser):
    """Pages that may raise no error, and ask for nothing but what `allowed` starts with."""
    pages, faults = [], []

    def new_page(screen="desktop", allowed=("file:", "data:")):
        width = 1280 if screen == "desktop" else 390
        is_phone = screen == "phone"
        page = browser.new_page(
            viewport={"width": width, "height": 850}, is_mobile=is_phone, has_touch=is_phone
        )
        page.set_default_timeout(60_000)
        page.route(
            lambda url: not url.startswith(allowed), lambda route: (faults.append(route), route.abort())
        )
        page.on(
            "console", lambda message: "Content Security Policy" in message.text and faults.append(message)
        )
        page.on("pageerror", lambda error: faults.append(error))
        pages.append(page)
        return page

    yield new_page
    for page in pages:
        page.close()
    assert faults == []
