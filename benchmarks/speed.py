"""Every speed and memory figure in the docs, with spaCy measured on the same texts and cores.

    python benchmarks/speed.py DATA_FOLDER WORKSPACE --spacy-python PYTHON [--parts bulk dense ...]

DATA_FOLDER holds `nyc/` and `bulk/`. WORKSPACE has the New York catalogue and no tweets, and is only copied.
PYTHON has spaCy and `en_core_web_sm`. Nothing else should be running.
"""

import argparse
import html
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np
import psutil
import pyarrow.parquet as pq
from isal import igzip
from processes import time_python

import catalog
from dlocrl.workspace import Workspace
from dlocrl_models.batches import usable_cores

HERE = Path(__file__).parent
PEER_TEXTS = 9_000
TEXT = "Lunch at Bryant Park"
PROFILE = {
    "name": "Sample", "screen_name": "sample", "location": "Here", "url": None, "description": "Words " * 20,
    "protected": False, "verified": False, "followers_count": 310, "friends_count": 280, "listed_count": 2,
    "favourites_count": 900, "statuses_count": 12000, "created_at": "Sat Mar 06 12:00:00 +0000 2010",
    **{f"profile_{part}_color": "C0DEED" for part in ("background", "link", "text", "fill", "border")},
    **{f"profile_{part}_url": f"https://example.com/{part}/1234567890/picture_normal.jpeg" * 2
       for part in ("image", "image_https", "banner", "background_image", "background_image_https")},
}  # fmt: skip


class Cost(NamedTuple):
    seconds: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_gb:.2f} GB"


def run(*arguments: object) -> Cost:
    """A command as a whole process. Memory is the sum over it and its children."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "dlocrl", "-q", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.1):
                sys.exit(f"{command} failed.")
            return Cost(time.perf_counter() - start, peak / 2**30)
        except psutil.TimeoutExpired:
            try:
                peak = max(
                    peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
                )
            except psutil.NoSuchProcess:
                continue


def against(rate: float, peer: float) -> str:
    return f"{rate:,.0f} tweets/s, spaCy {peer:,.0f}: {rate / peer:.1f} times"


def write_stream(texts: list[str], count: int, path: Path) -> None:
    """Full API v1.1 tweets of about 2 KB, all written on one day."""
    day = datetime(2021, 3, 6, tzinfo=UTC)
    times = [(day + timedelta(seconds=s)).strftime("%a %b %d %H:%M:%S +0000 %Y") for s in range(86_400)]
    empty = dict.fromkeys(
        ("geo", "coordinates", "place", "contributors", "in_reply_to_status_id", "in_reply_to_user_id")
    )
    rest = empty | {"source": '<a href="https://example.com">App</a>', "truncated": False, "lang": "en"}
    rest["entities"] = {"hashtags": [], "urls": [], "user_mentions": [], "symbols": []}
    with igzip.open(path, "wb") as file:
        for first in range(0, count, 10_000):
            tweets = [
                {"created_at": times[n * 86_400 // count], "id": 10**18 + n, "id_str": str(10**18 + n)}
                | {
                    "text": texts[n % len(texts)],
                    "user": {"id": n % 99_991, "id_str": str(n % 99_991)} | PROFILE,
                }
                | rest
                for n in range(first, min(first + 10_000, count))
            ]
            file.write(msgspec.json.Encoder().encode_lines(tweets))


class Benchmark:
    def __init__(self, data: Path, trained: Path, spacy_python: str, scratch: Path, repeats: int) -> None:
        self.city, self.trained, self.spacy_python, self.scratch = (
            data / "nyc",
            trained,
            spacy_python,
            scratch,
        )
        self.bulk_file, self.dense_file = data / "bulk" / "texts.parquet", self.city / "tweets.parquet"
        self.root, self.repeats = scratch / "workspace", repeats

    def spacy_rate(self, path: Path) -> float:
        texts, peers = pq.read_table(path)["text"], []
        for core in range(usable_cores()):
            sample = texts.take(np.random.default_rng(core).choice(len(texts), PEER_TEXTS, replace=False))
            (file := self.scratch / f"texts-{core}.json").write_text(
                json.dumps([*map(html.unescape, sample.to_pylist())])
            )
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            command = [self.spacy_python, HERE / "spacy_peer.py", file]
            peers.append(subprocess.Popen(command, stdout=subprocess.PIPE, env=one_thread))
        return sum(float(peer.communicate()[0].split()[0]) for peer in peers)

    def fresh(self, source: Path | None = None) -> None:
        """A copy of a workspace that has a catalogue and no tweets."""
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(source or self.trained, self.root)
        Workspace.open(self.root)

    def annotate(self, dump: Path, command: str = "annotate") -> Cost:
        shutil.copy2(dump, self.root / "inbox" / "tweets")
        return run("-w", self.root, command)

    def typical(self, dump: Path, source: Path | None = None) -> Cost:
        costs = []
        for _ in range(self.repeats):
            self.fresh(source)
            costs.append(self.annotate(dump))
        return median(costs)

    @cached_property
    def bulk_cost(self) -> Cost:
        return self.typical(self.bulk_file)

    @cached_property
    def bulk_peer(self) -> float:
        return self.spacy_rate(self.bulk_file)

    @cached_property
    def ten_tweets(self) -> Path:
        pq.write_table(pq.read_table(self.dense_file).slice(0, 10), self.scratch / "ten.parquet")
        return self.scratch / "ten.parquet"

    def bulk(self) -> None:
        rate = pq.read_metadata(self.bulk_file).num_rows / self.bulk_cost.seconds
        print(f"bulk: {self.bulk_cost}; {against(rate, self.bulk_peer)}")

    def dense(self) -> None:
        tweets, start_up = pq.read_table(self.dense_file), self.typical(self.ten_tweets)
        pq.write_table(tweets.drop_columns("created_at"), undated := self.scratch / "undated.parquet")
        peer = self.spacy_rate(self.dense_file)
        for name, dump in (("as one partition", undated), ("as its 141 days", self.dense_file)):
            cost = self.typical(dump)
            rate = len(tweets) / (cost.seconds - start_up.seconds)
            print(f"dense, {name}: {cost}; start-up aside {against(rate, peer)}")
        print(f"backfill of those days: {run('-w', self.root, 'backfill', '2012-01-01', '2015-12-31')}")

    def start(self) -> None:
        cost, peer = self.typical(self.ten_tweets), self.python_seconds("-c", "import great_expectations")
        print(f"ten tweets: {cost}; {cost.seconds / peer:.2f} times the import of Great Expectations")
        call = f"from dlocrl.api import Pipeline; Pipeline({str(self.root)!r}).annotate({TEXT!r})"
        for name, arguments in {
            "explain": ("-m", "dlocrl", "-w", self.root, "explain", TEXT),
            "a first call from Python, as a whole process": ("-c", call),
            "--help": ("-m", "dlocrl", "--help"),
        }.items():
            print(f"{name}: {self.python_seconds(*arguments):.2f} s")
        self.commands()

    def python_seconds(self, *arguments: object) -> float:
        return median(time_python(*arguments)["wall_s"] for _ in range(self.repeats))

    def commands(self) -> None:
        """The other commands, on whatever the workspace now holds."""
        for command in (
            ["annotate"],
            ["status"],
            ["sql", "from top_venues limit 10"],
            ["sql", "from mentions", "--output", self.scratch / "mentions.csv"],
            ["report"],
            ["review", "--queue", "measure", "--export", self.root / "sheet.xlsx"],
            ["evaluate", self.city / "labels" / "dev.jsonl"],
            ["forget", "--author", "7"],
        ):
            print(f"  {' '.join(map(str, command[:3]))}: {run('-w', self.root, *command)}")

    def dag(self) -> None:
        self.fresh()
        print(f"dlocrl run, first use of Airflow, nothing to do: {run('-w', self.root, 'run')}")
        cost = self.annotate(self.bulk_file, "run")
        print(
            f"bulk through all three DAGs: {cost}; "
            f"{cost.seconds - self.bulk_cost.seconds:.1f} s more than annotate"
        )

    def scale(self) -> None:
        texts = pq.read_table(self.bulk_file)["text"].to_pylist()
        write_stream(texts, count := 10 * len(texts), dump := self.scratch / "stream.jsonl.gz")
        self.fresh()
        cost = self.annotate(dump)
        print(f"{count:,} v1.1 tweets: {cost}; {against(count / cost.seconds, self.bulk_peer)}")
        print(f"  dense, into that store: {self.annotate(self.dense_file)}")
        self.commands()

    def catalogue(self) -> None:
        workspace = Workspace.create(self.scratch / "million")
        catalog.fill_inboxes(workspace, self.city)
        print(
            f"catalogue: {run('-w', workspace.root, 'catalog')}; "
            f"unchanged: {run('-w', workspace.root, 'catalog')}"
        )
        venues = catalog.synthetic_venues(self.city / "venues.csv", 1_000_000)
        pq.write_table(venues, workspace.inbox("venues") / "synthetic.parquet")
        print(f"catalogue with a million more venues: {run('-w', workspace.root, 'catalog')}")
        cost = self.typical(self.bulk_file, workspace.root)
        print(f"bulk with it: {cost}; {self.bulk_cost.seconds / cost.seconds:.2f} of the speed")


def main() -> None:
    parts = ["bulk", "dense", "start", "dag", "scale", "catalogue"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--spacy-python", required=True)
    parser.add_argument("--repeats", type=int, default=3, help="take the median of this many annotate runs")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(
            arguments.data, arguments.workspace, arguments.spacy_python, Path(scratch), arguments.repeats
        )
        for part in arguments.parts:
            getattr(benchmark, part)()
            sys.stdout.flush()


if __name__ == "__main__":
    main()
