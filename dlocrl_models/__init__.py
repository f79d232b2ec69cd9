"""Text in, spans and scores out. Nothing here knows of Airflow, DuckDB or a workspace."""

import os

# The hub's client reads this when it is imported, and would otherwise describe this machine in its requests.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
