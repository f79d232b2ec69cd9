"""Great Expectations, as a process of its own: its import takes seconds, and would hold the interpreter lock.

Each request is an Arrow stream on standard input, with the suite in its schema's metadata. Each answer is a
line of JSON that lists the failed checks.
"""

import json
import logging
import os
import signal
import sys
from functools import cache
from typing import Any

import pyarrow as pa

from dlocrl import process


@cache
def _batch_definition() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    # It logs hundreds of lines about its own set-up, which would bury a task's few.
    logging.getLogger("great_expectations").setLevel(logging.ERROR)
    import great_expectations as gx
    from great_expectations.data_context.types import base
    from great_expectations.execution_engine import pandas_execution_engine

    # Turns off a fingerprint of the frame, which nothing here uses and which costs more than the checks.
    pandas_execution_engine.HASH_THRESHOLD = 0
    # By default the context makes a temporary folder for a documentation site, which a crash would leave.
    stores = base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False)
    config = base.DataContextConfig(
        store_backend_defaults=stores, progress_bars=base.ProgressBarsConfig(False)
    )
    context = gx.get_context(config, mode="ephemeral")
    asset = context.data_sources.add_pandas("dlocrl").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


@cache
def _suite(text: bytes) -> Any:
    from great_expectations import ExpectationSuite

    declared = json.loads(text)
    suite = ExpectationSuite(**declared)
    if len(suite.expectations) != len(declared["expectations"]):
        raise ValueError(f"expectations/{declared['name']}.json names an expectation that does not exist.")
    return suite


def check(rows: pa.Table) -> list[str]:
    batch = _batch_definition().get_batch({"dataframe": rows.to_pandas()})
    # Other formats quote the offending values, and logs are beyond the reach of a deletion.
    results = batch.validate(_suite(rows.schema.metadata[b"suite"]), result_format="BOOLEAN_ONLY").results
    configurations = [result.expectation_config for result in results if not result.success]
    return [f"{failed.description} ({failed.type})" for failed in configurations]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    answers, sys.stdout = sys.stdout, sys.stderr
    process.tune()
    # Half of the library's import is for databases, charts and statistical tests, which no suite uses.
    process.do_without("sqlalchemy")
    process.defer("altair", "scipy.stats")
    _batch_definition()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        print(json.dumps(check(pa.ipc.open_stream(sys.stdin.buffer).read_all())), file=answers, flush=True)
        pa.default_memory_pool().release_unused()
