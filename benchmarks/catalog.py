"""Time `dlocrl catalog` as a whole process, and measure its peak memory.

    python benchmarks/catalog.py CITY_FOLDER [--synthetic-venues 1000000]

The folder holds `checkins/` or `stream-*`, and `venues.csv`. Prints one JSON line for the first build, and
one for the next run, which finds nothing to do.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from processes import time_python

from dlocrl.workspace import Workspace

BRANCH_SHARE = 0.01


def fill_inboxes(workspace: Workspace, city: Path) -> None:
    for path in (*city.glob("checkins/*"), *city.glob("stream-*")):
        shutil.copy2(path, workspace.inbox("checkins"))
    shutil.copy2(city / "venues.csv", workspace.inbox("venues"))


def synthetic_venues(real_list: Path, count: int) -> pa.Table:
    """Names of two to four of the list's own words, around its points; one in a hundred is of one chain."""
    generator = np.random.default_rng(0)
    real = pyarrow.csv.read_csv(real_list).select(["name", "lat", "lon"]).drop_null()
    words = np.array(" ".join(real["name"].to_pylist()).split(), dtype=object)
    drawn = generator.choice(words, (count, 4))
    names = [" ".join(row[: 2 + index % 3]) for index, row in enumerate(drawn)]
    branches = int(count * BRANCH_SHARE)
    names[:branches] = ["Bean There Coffee"] * branches
    centres = real.take(generator.integers(len(real), size=count))
    points = {axis: centres[axis].to_numpy() + generator.normal(0, 0.1, count) for axis in ("lat", "lon")}
    return pa.table({"id": [f"synthetic-{index}" for index in range(count)], "name": names, **points})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("city", type=Path)
    parser.add_argument("--synthetic-venues", type=int, default=0, help="add a generated list of this size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(folder)
        fill_inboxes(workspace, arguments.city)
        if arguments.synthetic_venues:
            venues = synthetic_venues(arguments.city / "venues.csv", arguments.synthetic_venues)
            pq.write_table(venues, workspace.inbox("venues") / "synthetic.parquet")
        for run in ("first", "unchanged"):
            figures = time_python("-m", "dlocrl", "-w", workspace.root, "catalog")
            profiles = pq.read_metadata(workspace.lake.registry.folder("catalog") / "pois.parquet").num_rows
            print(json.dumps({"run": run, "profiles": profiles, **figures}), flush=True)


if __name__ == "__main__":
    main()
