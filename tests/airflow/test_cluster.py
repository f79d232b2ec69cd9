"""The compose file's services as plain processes, on the PostgreSQL and Redis of `.ci/servers`.

The workspace is on an S3 server, and each worker has folders of its own.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
import yaml

from dlocrl.airflow.config import LOOPBACK
from dlocrl.airflow.services import Services
from dlocrl.lake.locations import write_file
from dlocrl.sample import write_sample
from dlocrl.stages.annotate import annotate
from dlocrl.stages.rollback import rollback
from dlocrl.stages.tracks import PLACES
from dlocrl.workspace import Workspace
from support import copy_workspace

ROOT = Path(__file__).parents[2]
VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}")
ONE_TASK_HANGS = """
import contextlib, os, time

def hang_once(context):
    with contextlib.suppress(FileExistsError):
        os.mkdir(__file__ + ".hung")
        time.sleep(3600)

def task_policy(task):
    if task.task_id == "annotate":
        task.on_execute_callback = [hang_once]
"""


def test_the_celery_executor_imports_with_the_locked_celery(tmp_path):
    code = "import airflow.providers.celery.executors.celery_executor"
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | {"AIRFLOW_HOME": str(tmp_path)})
    assert result.returncode == 0


def compose_services(folder, workspace, port):
    """The compose file, changed only in its host names and in the containers' own folders."""
    subprocess.run(["make", "--silent", "--file", ROOT / "Makefile", ".env"], cwd=folder, check=True)
    password = os.environ["DLOCRL_TEST_PASSWORD"]
    values = dict(line.split("=", 1) for line in (folder / ".env").read_text().splitlines()) | {
        "POSTGRES_PASSWORD": password,
        "REDIS_PASSWORD": password,
        "DLOCRL_WORKSPACE": str(workspace.root),
        "CPU_WORKER_QUEUES": "default",
    }
    text = (ROOT / "docker-compose.yml").read_text()
    for in_container, here in {
        "postgres:5432/airflow": f"{LOOPBACK}:{os.environ['DLOCRL_TEST_POSTGRES_PORT']}/postgres",
        "redis:6379": f"{LOOPBACK}:{os.environ['DLOCRL_TEST_REDIS_PORT']}",
        "api-server:8080": f"{LOOPBACK}:{port}",
        "127.0.0.1:8080/api": f"{LOOPBACK}:{port}/api",
        "$$HOSTNAME": "second",
        "/airflow/passwords": f"{folder}/passwords",
    }.items():
        text = text.replace(in_container, here)
    return yaml.safe_load(VARIABLE.sub(lambda match: values.get(match[1], match[2]), text))["services"]


@pytest.mark.skipif("DLOCRL_TEST_POSTGRES_PORT" not in os.environ, reason="needs the servers of .ci/servers")
def test_a_cluster_that_loses_a_worker_gives_the_rows_of_annotate(
    airflow, bucket, tmp_path, assert_same_mentions
):
    root = write_sample(bucket / uuid4().hex).root
    settings = (root / "dlocrl.toml").read_bytes().replace(b"max_epochs = 3", b"max_epochs = 1")
    write_file(root / "dlocrl.toml", settings + b"[annotate]\ntweets_per_task = 800\n")
    workspace = Workspace.open(root)
    compose = compose_services(tmp_path, workspace, airflow.port)
    environment = {
        **os.environ,
        **compose["prepare"]["environment"],
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__PORT": str(airflow.port),
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "25",
    }

    def start(name, node=None):
        # Containers have host names of their own, which Celery needs to tell workers apart.
        naming = ["--celery-hostname", node] if node else []
        (own := tmp_path / (node or name)).mkdir()
        folders = [f"{variable}={own}" for variable in ("XDG_CACHE_HOME", "TMPDIR")] if node else []
        services.start(node or name, ["env", *folders, *shlex.split(compose[name]["command"]), *naming])

    def only_one_task_is_left():
        """Airflow takes ten minutes to miss a task that a dead worker had received but not begun."""
        states = [task["state"] for task in airflow.tasks("annotate_tweets") if task["task_id"] == "annotate"]
        is_trained = [run["state"] for run in airflow.runs("train_models")] in (["success"], ["failed"])
        return is_trained and [state for state in states if state != "success"] == ["running"]

    write_file(tmp_path / "config" / "airflow_local_settings.py", ONE_TASK_HANGS.encode())
    with Services(tmp_path / "services", environment) as services:
        airflow.check_processes = services.check
        services.run("prepare", shlex.split(compose["prepare"]["command"]))
        for name in ("api-server", "dag-processor"):
            start(name)
        start("worker", "first")
        start("gpu-worker", "gpu")
        services.wait_until_healthy(airflow.port, "dag_processor")
        start("scheduler")
        airflow.sign_in(environment["DLOCRL_ADMIN_PASSWORD"])

        # Nothing is triggered: a first start must get from an empty store to mentions by itself.
        airflow.wait_for(only_one_task_is_left)
        victims = airflow.family(services.running.pop("first"))
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(victims, timeout=30)
        start("worker", "second")
        start("worker", "third")

        # The scheduler takes that timeout to miss the task, which leaves time for the health checks.
        for name in ("api-server", "scheduler", "dag-processor", "worker"):
            check = compose[name]["healthcheck"]["test"]
            airflow.wait_for(lambda check=check: subprocess.call(check, shell=True, env=environment) == 0)

        runs = airflow.finished_runs(3)
        annotating = [task for task in airflow.tasks("annotate_tweets") if task["task_id"] == "annotate"]

    assert {(run["dag_id"], run["run_type"], run["state"]) for run in runs} == {
        ("build_catalog", "scheduled", "success"),
        ("train_models", "asset_triggered", "success"),
        ("annotate_tweets", "scheduled", "success"),
    }
    assert max(task["try_number"] for task in annotating) > 1
    assert (
        sum(
            any((tmp_path / node).glob("dlocrl/*/artifacts/catalog/*"))
            for node in ("first", "second", "third")
        )
        >= 2
    )
    assert "train_recogniser" in (tmp_path / "services" / "gpu.log").read_text()

    # The same catalogue, with the model that the run named, on a folder and in one process.
    reference = copy_workspace(workspace, tmp_path / "reference")
    [(model,)] = workspace.connect().sql("SELECT DISTINCT model_version FROM mentions").fetchall()
    if model != PLACES.current(reference).model:
        rollback(reference, "model")
    for name in ("tweets", "mentions", "dumps"):
        shutil.rmtree(reference.lake.root / "tables" / name)
    annotate(reference)
    assert_same_mentions(workspace, reference)
