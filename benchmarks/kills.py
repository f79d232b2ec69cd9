"""Kill real runs with SIGKILL at random moments, and check that nothing is lost, doubled or left behind.

    python benchmarks/kills.py [--kills 50] [--seed 0] [--workspace BUILT] [--under s3://bucket/prefix]

The workspace, which is copied and never changed, has a catalogue and tweets waiting in its inbox, and may
have an entity model. By default it is made from the sample. The copies lie in a temporary folder, or
`--under` a folder or URI. Prints one JSON line for each kill, and fails at the first fault.
"""

import argparse
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import duckdb
from deltalake import DeltaTable
from deltalake.fs import DeltaStorageHandler

from dlocrl.cli import main as dlocrl
from dlocrl.lake.locations import Location, list_files, locate, remove_folder, write_file
from dlocrl.process import tune
from dlocrl.sample import add_entities, write_sample
from dlocrl.workspace import Workspace

# Commands start from a process that has done the slow imports, so that kills fall in the work itself.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        *("great_expectations", "dlocrl_models.places.annotator", "dlocrl.places.catalog.build"),
        *("dlocrl.cli", "dlocrl.report", "dlocrl.sample", "dlocrl.stages.merging", "dlocrl.stages.upgrade"),
    ]
)

# Version names and reading times differ between any two runs.
QUERIES = {
    "tweets": "FROM tweets",
    "mentions": "SELECT * EXCLUDE (catalog_version) FROM mentions",
    "entities": "FROM entities",
    "dumps": "SELECT * EXCLUDE (read_at) FROM dumps",
    **{view: f"FROM {view}" for view in ("rejects", "pois", "poi_aliases", "poi_tips")},
}
BUSIEST_AUTHOR = """
    SELECT author_id FROM tweets GROUP BY author_id
    ORDER BY author_id IN (SELECT author_id FROM poi_tips) DESC NULLS LAST, count(*) DESC, author_id LIMIT 1
"""
Rows = dict[str, Counter[tuple[Any, ...]]]


def command(arguments: list[str], fatal_step: int | None, steps: Any) -> None:
    """A step is a commit, or the instant before a file appears or goes: the likeliest to show a fault."""
    tune()
    numbers = count(1)

    def step() -> None:
        steps.value = next(numbers)
        if steps.value == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    def with_steps(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: (step(), method(*args, **kwargs), step())[1]

    for owner, name in (
        (DeltaTable, "create_write_transaction"),
        *((DeltaStorageHandler, name) for name in ("open_output_stream", "delete_file", "delete_dir")),
    ):
        setattr(owner, name, with_steps(getattr(owner, name)))
    # `put_file` opens a finished file, through `Path.open`, just before that appears.
    sys.addaudithook(
        lambda event, _: step() if event == "open" and sys._getframe(2).f_code.co_name == "put_file" else None
    )
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(dlocrl(["-q", *arguments]))


def run(
    root: Location, step: list[str], kill_after: float | None = None, fatal_step: int | None = None
) -> tuple[bool, float, int]:
    """Whether the command was killed, and the seconds and steps that it took."""
    steps = PROCESSES.RawValue("i")
    process = PROCESSES.Process(target=command, args=(["-w", str(root), *step], fatal_step, steps))
    process.start()
    start = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    check(process.exitcode in (0, -signal.SIGKILL), f"{step} ended with {process.exitcode}")
    return process.exitcode != 0, time.monotonic() - start, steps.value


def check(condition: bool, fault: str) -> None:
    if not condition:
        sys.exit(f"FAULT: {fault}")


def rows(root: Location) -> Rows:
    """Read as an analyst would, so that no command has had the chance to repair anything."""
    is_local = isinstance(root, Path)
    opened = duckdb.connect(str(root / "dlocrl.duckdb"), True) if is_local else Workspace.read(root).connect()
    with opened as database:
        return {name: Counter(database.execute(query).fetchall()) for name, query in QUERIES.items()}


def by_day(table: Counter[tuple[Any, ...]]) -> dict[object, frozenset[object]]:
    days: dict[object, set[object]] = {}
    for row, copies in table.items():
        days.setdefault(row[1] and row[1].utctimetuple()[:3], set()).add((row, copies))
    return {day: frozenset(held) for day, held in days.items()}


def copy(source: Location, under: Location) -> Location:
    target = under / uuid4().hex
    for name in list_files(source):
        write_file(target / name, (source / name).read_bytes())
    return Workspace.create(target).root


def kill_and_resume(root: Location, step: list[str], expected: Rows, **moment: Any) -> bool:
    before = rows(root)
    is_killed, _, _ = run(root, step, **moment)
    between = rows(root)
    for name in ("tweets", "mentions", "entities"):
        old, seen, new = (by_day(state[name]) for state in (before, between, expected))
        for day in {*old, *seen, *new}:
            check(seen.get(day) in (old.get(day), new.get(day)), f"{name} of {day} is half written")
    run(root, step)
    for name, found in rows(root).items():
        check(found == expected[name], f"{name} differs from an undisturbed run of {step} after {moment}")
    lake = Workspace.read(root).lake
    left = [
        *(lake.local / "scratch").glob("[!.]*"),
        *list_files(lake.work / "shards"),
        *lake.registry.dead_folders(),
    ]
    check(not left, f"left behind after {step} and {moment}: {left}")
    check(not lake.is_deletion_unfinished(), f"a deletion is unfinished after {step} and {moment}")
    if step[0] == "forget":
        check(not any(table.dead_files() for table in lake.posts), f"deleted rows remain after {moment}")
    for folder in (root, lake.local):
        remove_folder(folder)
    return is_killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--under", type=locate)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as temporary:
        under, source = arguments.under or Path(temporary), arguments.workspace or Path(temporary, "sample")
        if not arguments.workspace:
            add_entities(write_sample(source))
            (settings := source / "dlocrl.toml").write_text("grace_seconds = 0.2\n" + settings.read_text())
            run(source, ["catalog"])
            run(source, ["train", "--entities"])
        state = copy(source, under)
        write_file(
            state / "inbox/venues/one-more.csv", b"id,name,lat,lon\nk1,Ninth Life Tea Room,1.3,103.8\n"
        )

        commands = [["annotate"], ["catalog"], ["backfill", "--stale"], ["forget", "--author"]]
        for number, step in enumerate(commands):
            if step[0] == "forget":
                step.append(Workspace.open(state).connect().execute(BUSIEST_AUTHOR).fetchall()[0][0])
            start = copy(state, under)
            _, seconds, steps = run(state, step)
            expected, wanted, done = rows(state), len(range(number, arguments.kills, len(commands))), 0
            while done < wanted:
                by_time: dict[str, float] = {"kill_after": round(chance.uniform(0, seconds), 3)}
                by_step: dict[str, float] = {"fatal_step": chance.randint(1, steps)}
                moment = chance.choice([by_time, by_step, by_step])
                # A run that ends before its moment is checked too, and does not count.
                if kill_and_resume(copy(start, under), step, expected, **moment):
                    done += 1
                    print(json.dumps({"command": step[0], **moment, "result": "whole"}), flush=True)
            remove_folder(start)
        remove_folder(state)


if __name__ == "__main__":
    main()
