"""Text in, spans and scores out. Nothing here knows of Airflow, DuckDB or a workspace."""

import os

# The hub's client reads this when it is imported, and would otherwise describe this machine in its requests.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# PyTorch's threads otherwise spin while they wait, which is many times slower beside any other busy process.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
