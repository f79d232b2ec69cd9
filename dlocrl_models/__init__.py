"""Text in, spans and scores out. Nothing here knows of Airflow, DuckDB or a workspace."""
