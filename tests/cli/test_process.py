"""What only a real process shows: imports, pipes and devices."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

DLOCRL = [sys.executable, "-m", "dlocrl"]


def test_help_imports_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dlocrl", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "dlocrl.cli" in imported
    assert not imported & {"airflow", "duckdb", "numpy", "pandas", "pyarrow", "torch"}


def test_a_closed_pipe_ends_the_command_quietly(empty):
    command = [*DLOCRL, "-w", empty.root, "sql", "FROM range(10000000)", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_line(empty):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [*DLOCRL, "-w", empty.root, "sql", "SELECT 1"], stdout=full, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr) == (1, b"error: No space left on device\n")


def test_output_is_utf8_in_any_locale(empty):
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "DLOCRL_WORKSPACE": str(empty.root)}
    out = subprocess.check_output(
        [*DLOCRL, "sql", "SELECT chr(233) AS x", "--format", "csv"], env=environment
    )
    assert out.decode() == "x\né\n"
