"""`dlocrl up`: Airflow's web UI, scheduler and DAG processor for one workspace, on loopback."""

import json
import logging
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from types import TracebackType
from typing import Self

import psutil
from filelock import FileLock, Timeout

from dlocrl.airflow.config import DEFAULT_PORT, LOOPBACK, configure, private_home
from dlocrl.errors import DlocrlError
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)
PASSWORD_VARIABLE = "DLOCRL_ADMIN_PASSWORD"
AIRFLOW = (sys.executable, "-P", "-m", "dlocrl.airflow")
STOP_GRACE_S = 8
POLL_S = 0.5


class Services:
    """Processes that each log to a file, and that all stop, with their children, on leaving the block."""

    def __init__(self, logs: Path, environment: Mapping[str, str]) -> None:
        self.logs = logs
        self.environment = environment
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, command: Sequence[str]) -> None:
        self.logs.mkdir(exist_ok=True)
        with self._log(name).open("wb") as log:
            # In sessions of their own, Ctrl-C reaches only us, and we can still find their children.
            self.running[name] = subprocess.Popen(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def run(self, name: str, command: Sequence[str]) -> None:
        self.start(name, command)
        if self.running[name].wait() == 0:
            del self.running[name]
        self.check()

    def check(self) -> None:
        for name, process in self.running.items():
            if process.poll() is not None:
                raise DlocrlError(
                    f"Airflow's {name} stopped (status {process.returncode}): see {self._log(name)}"
                )

    def wait_until_healthy(self, port: int, part: str) -> None:
        while not _is_healthy(port, part):
            self.check()
            time.sleep(POLL_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        family = [
            member
            for process in self.running.values()
            if process.poll() is None
            for member in _family(process.pid)
        ]
        try:
            for process in self.running.values():
                process.terminate()
            psutil.wait_procs(family, timeout=STOP_GRACE_S)
        finally:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()

    def _log(self, name: str) -> Path:
        return self.logs / f"{name}.log"


def up(workspace: Workspace, port: int = DEFAULT_PORT) -> None:
    """Runs until Ctrl-C, or until one of the services stops."""
    home = private_home(workspace)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a closed terminal is meant to change nothing.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        with FileLock(home / "up.lock", blocking=False):
            _serve(workspace, home, port)
    except Timeout:
        raise DlocrlError(f"`dlocrl up` is already running for {workspace.root}.") from None
    except KeyboardInterrupt:
        logger.info("Stopped.")


def _serve(workspace: Workspace, home: Path, port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError) as error:
        raise DlocrlError(f"Port {port} cannot be used ({error}). Choose another with --port.") from error
    passwords = home / "passwords.json"
    password = (
        json.loads(passwords.read_bytes())["admin"] if passwords.exists() else secrets.token_urlsafe(18)
    )
    environment = {PASSWORD_VARIABLE: password} | configure(workspace, home, port)

    logger.info("Starting Airflow. Its logs are in %s", home / "logs")
    with Services(home / "logs", environment) as services:
        services.run("set-up", (*AIRFLOW, "prepare"))
        services.start("api-server", (*AIRFLOW, "api-server"))
        services.start("dag-processor", (*AIRFLOW, "dag-processor"))
        # A task that starts before the API server answers loses a try.
        services.wait_until_healthy(port, "dag_processor")
        # The scheduler's log server cannot be kept to loopback, and the logs are on this disk anyway.
        services.start("scheduler", (*AIRFLOW, "scheduler", "--skip-serve-logs"))
        services.wait_until_healthy(port, "scheduler")
        print(f"http://{LOOPBACK}:{port}", flush=True)
        logger.info("Sign in as admin, with the password in %s. Ctrl-C stops Airflow.", passwords)
        while True:
            services.check()
            time.sleep(POLL_S)


def _is_healthy(port: int, part: str) -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=10)
    try:
        connection.request("GET", "/api/v2/monitor/health")
        health = json.load(connection.getresponse())
    except OSError:
        return False
    finally:
        connection.close()
    return bool(health[part]["status"] == "healthy")


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]
