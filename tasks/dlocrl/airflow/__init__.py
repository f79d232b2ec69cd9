"""Launching the DAGs. Airflow reads its settings as it is imported, so nothing here imports it yet."""

from dlocrl.airflow.once import run_once
from dlocrl.airflow.services import up

__all__ = ["run_once", "up"]
