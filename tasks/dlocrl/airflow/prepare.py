"""`python -m dlocrl.airflow prepare` readies Airflow's database, pools and password. Safe to repeat."""

import json
import os
from pathlib import Path

from airflow.configuration import conf
from airflow.models.pool import Pool
from airflow.utils.db import initdb

from dlocrl.airflow.services import PASSWORD_VARIABLE
from dlocrl.airflow.wiring import POOLS


def prepare() -> None:
    initdb()
    for name, description in POOLS.items():
        # A pool that the operator has resized keeps its size.
        if Pool.get_pool(name) is None:
            Pool.create_or_update_pool(name, 1, description, include_deferred=False)
    if password := os.environ.get(PASSWORD_VARIABLE):
        path = Path(conf.get_mandatory_value("core", "simple_auth_manager_passwords_file"))
        path.touch(mode=0o600)
        path.write_text(json.dumps({"admin": password}), encoding="utf-8")
