"""The compose file's services as plain processes, on the PostgreSQL and Redis of `.ci/servers`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from dlocrl.airflow.config import LOOPBACK
from dlocrl.airflow.services import Services
from dlocrl.annotation import annotate
from dlocrl.sample import write_sample

ROOT = Path(__file__).parents[2]
VARIABLE = re.compile(r"(?<!\$)\$\{(\w+)(?::-([^}]*)|:\?[^}]*)?\}")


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
    airflow, sample_workspace, tmp_path, assert_same_mentions
):
    compose = compose_services(tmp_path, sample_workspace, airflow.port)
    environment = {
        **os.environ,
        **compose["prepare"]["environment"],
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__PORT": str(airflow.port),
    }

    def start(name, node=None):
        # Containers have host names of their own, which Celery needs to tell workers apart.
        naming = ["--celery-hostname", node] if node else []
        services.start(name, [*shlex.split(compose[name]["command"]), *naming])

    def running_annotation():
        return [
            task
            for task in airflow.tasks("annotate_tweets")
            if task["task_id"] == "pending.annotate" and task["state"] == "running"
        ]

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
        airflow.wait_for(running_annotation)
        victims = airflow.family(services.running.pop("worker"))
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(victims, timeout=30)
        start("worker", "second")

        # The scheduler takes a minute to miss the task, which leaves time for the health checks.
        for name in ("api-server", "scheduler", "dag-processor", "worker"):
            check = compose[name]["healthcheck"]["test"]
            airflow.wait_for(lambda check=check: subprocess.call(check, shell=True, env=environment) == 0)

        runs = airflow.finished_runs(3)
        annotating = [
            task for task in airflow.tasks("annotate_tweets") if task["task_id"] == "pending.annotate"
        ]

    assert {(run["dag_id"], run["run_type"], run["state"]) for run in runs} == {
        ("build_catalog", "scheduled", "success"),
        ("train_models", "asset_triggered", "success"),
        ("annotate_tweets", "scheduled", "success"),
    }
    assert max(task["try_number"] for task in annotating) > 1
    assert "train_recogniser" in (tmp_path / "services" / "gpu-worker.log").read_text()

    reference = write_sample(tmp_path / "reference")
    for name in ("catalog", "models"):
        shutil.rmtree(reference.store / name, ignore_errors=True)
        shutil.copytree(sample_workspace.store / name, reference.store / name, symlinks=True)
    annotate(reference)
    assert_same_mentions(sample_workspace, reference)
