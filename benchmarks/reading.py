"""What each reader costs on a small and a large synthetic file, and how soon a bad venue list is refused.

    python benchmarks/reading.py DATA_FOLDER [--records N] [--only PATTERN]

The peer only loads the same file: DuckDB on one thread, or the format's own library where DuckDB has none.
"""

import argparse
import gc
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import msgspec
import openpyxl
import osmium
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import shapely
from speed import write_stream

from dlocrl.readers import read_labels, read_posts, read_venues
from dlocrl.workspace import Workspace

Row = dict[str, Any]
SMALL = 100


def post(number: int, text: str) -> Row:
    at = datetime(2021, 3, 6, tzinfo=UTC) + timedelta(seconds=number)
    return {"id": str(10**18 + number), "text": text, "created_at": at.isoformat(), "author_id": str(number)}


def v2(number: int, text: str) -> Row:
    return post(number, text) | {"edit_history_tweet_ids": [str(10**18 + number)]}


def bluesky(number: int, text: str) -> Row:
    record = {"text": text, "createdAt": post(number, text)["created_at"], "langs": ["en"]}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "a", "record": record}
    return {"did": f"did:plc:{number}", "time_us": number, "commit": commit}


def mastodon(number: int, text: str) -> Row:
    account = {"acct": f"u{number}", "url": f"https://one.example/@u{number}"}
    status = {"uri": f"https://one.example/{number}", "content": f"<p>{text}</p>", "account": account}
    return post(number, "") | status


def reddit(number: int, text: str) -> Row:
    return {"id": f"{number:x}", "body": text, "author": f"u{number}", "created_utc": 1615032000 + number}


def telegram(number: int, text: str) -> Row:
    return {"id": number, "text": text, "from_id": "user1", "date_unixtime": str(1615032000 + number)}


def venue(number: int, text: str) -> Row:
    return {"id": number + 1, "name": f"{text[:12]} {number}", "lat": 40 + number / 1e7, "lon": -74.0}


def overture(number: int, text: str) -> Row:
    names = {"primary": venue(number, text)["name"]}
    return {
        "id": str(number),
        "names": names,
        "categories": {"primary": "cafe"},
        "addresses": [{"freeform": "1 St"}],
    }


def geoparquet(number: int, text: str) -> Row:
    return overture(number, text) | {"geometry": shapely.Point(-74, 40 + number / 1e7).wkb}


def feature(number: int, text: str) -> Row:
    point = {"type": "Point", "coordinates": [-74.0, 40 + number / 1e7]}
    return {"type": "Feature", "geometry": point, "properties": overture(number, text)}


def node(number: int, text: str) -> Row:
    row = venue(number, text)
    return {"type": "node", "tags": {"name": row.pop("name"), "amenity": "cafe"}} | row


def label(number: int, text: str) -> Row:
    return post(number, f"Zoo {text}") | {"mentions": [{"start": 0, "end": 3}]}


def write(rows: list[Row], path: Path) -> None:
    match path.suffixes:
        case [".gz"]:
            write_stream([row["text"] for row in rows], len(rows), path)
        case [".jsonl"]:
            path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
        case [key, ".json"]:
            path.write_bytes(msgspec.json.encode({"id": 1, "type": "public_channel", key[1:]: rows}))
        case [".csv"]:
            pyarrow.csv.write_csv(pa.Table.from_pylist(rows), path)
        case [".parquet"]:
            pq.write_table(pa.Table.from_pylist(rows), path)
        case [".conll"]:
            path.write_text(
                "\n".join("".join(f"{word}\tO\n" for word in row["text"].split()) for row in rows)
            )
        case [".xlsx"]:
            sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
            for cells in (rows[0], *(row.values() for row in rows)):
                sheet.append(list(cells))
            book.save(path)
        case [".pbf"]:
            with osmium.SimpleWriter(path, overwrite=True) as writer:
                for row in rows:
                    place = (row["lon"], row["lat"])
                    writer.add_node(osmium.osm.mutable.Node(id=row["id"], location=place, tags=row["tags"]))


def load(path: Path) -> object:
    match path.suffix:
        case ".xlsx":
            return list(openpyxl.load_workbook(path, read_only=True).worksheets[0].values)
        case ".pbf":
            return [dict(element.tags) for element in osmium.FileProcessor(path)]
        case ".conll":
            source = "read_csv($path, delim='\t', quote='', header=false)"
        case ".csv" | ".parquet":
            source = f"read_{path.suffix[1:]}($path)"
        case _:
            source = f"read_json($path, maximum_object_size={max(path.stat().st_size, 1 << 24)})"
    with duckdb.connect(config={"threads": 1}) as connection:
        return connection.sql(f"FROM {source}", params={"path": str(path)}).to_arrow_table()


def labels(path: Path) -> Iterable[Any]:
    return [read_labels(path)]


INPUTS: list[tuple[str, str, Callable[[int, str], Row], Callable[[Path], Iterable[Any]]]] = [
    ("X v1.1, gzipped", "a.gz", post, read_posts),
    ("X v2", "a.jsonl", v2, read_posts),
    ("Bluesky", "a.jsonl", bluesky, read_posts),
    ("Mastodon", "a.jsonl", mastodon, read_posts),
    ("Reddit", "a.jsonl", reddit, read_posts),
    ("Telegram", "a.messages.json", telegram, read_posts),
    ("Posts, flat JSON", "a.jsonl", post, read_posts),
    ("Posts, CSV", "a.csv", post, read_posts),
    ("Posts, Parquet", "a.parquet", post, read_posts),
    ("Posts, XLSX", "a.xlsx", post, read_posts),
    ("Venues, CSV", "a.csv", venue, read_venues),
    ("Overture, GeoParquet", "a.parquet", geoparquet, read_venues),
    ("Overture, GeoJSON", "a.features.json", feature, read_venues),
    ("Overpass", "a.elements.json", node, read_venues),
    ("OpenStreetMap PBF", "a.pbf", node, read_venues),
    ("Labels, JSON", "a.jsonl", label, labels),
    ("Labels, CoNLL", "a.conll", post, labels),
]


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    """The least of some runs, over all threads."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def costs(rows: list[Row], path: Path, read: Callable[[Path], Iterable[Any]]) -> str:
    def read_all(count: int) -> None:
        if (kept := sum(batch.kept for batch in read(path))) < 0.99 * count:
            sys.exit(f"Only {kept} of {count} records were read.")

    write(rows[:SMALL], path)
    small = cpu_seconds(lambda: read_all(SMALL), 3)
    write(rows, path)
    ours, peer = cpu_seconds(lambda: read_all(len(rows)), 1), cpu_seconds(lambda: load(path), 1)
    return f"{small * 1e3:.0f} | {ours / len(rows) * 1e6:.1f} | {peer / len(rows) * 1e6:.1f}"


def seconds_to_refusal(folder: Path) -> float:
    """Includes the second that a new file is given to settle."""
    Workspace.create(folder)
    Path(folder, "inbox", "venues", "list.csv").write_text("nom,lat,lon\nZoo,1,2\n")
    start = time.perf_counter()
    result = subprocess.run([sys.executable, "-m", "dlocrl", "-w", folder, "run"], capture_output=True)
    if b"list.csv was refused" not in result.stderr:
        sys.exit(result.stderr.decode())
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=50_000)
    parser.add_argument("--only", default="", help="a pattern for the names of the inputs")
    arguments = parser.parse_args()
    texts = pq.read_table(arguments.data / "bulk" / "texts.parquet")["text"][: arguments.records].to_pylist()
    texts = [re.sub(r"[\0-\x1f]", " ", text) for text in texts]
    gc.set_threshold(200_000)  # As the command does.
    print(f"| Input | {SMALL} records, CPU ms | {len(texts):,} records, CPU µs each | The peer, µs each |")
    with TemporaryDirectory() as folder:
        for name, file, make, read in INPUTS:
            if re.search(arguments.only, name):
                rows = [make(number, text) for number, text in enumerate(texts)]
                print(f"| {name} | {costs(rows, Path(folder, file), read)} |", flush=True)
        if not arguments.only:
            print(f"A refused venue list: named after {seconds_to_refusal(Path(folder, 'city')):.1f} s")


if __name__ == "__main__":
    main()
