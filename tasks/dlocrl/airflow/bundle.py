"""Lets any Airflow find the DAGs, wherever this package is installed."""

from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

from dlocrl.resources import resource_dir


class DagBundle(LocalDagBundle):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(path=str(resource_dir("dags")), **kwargs)
