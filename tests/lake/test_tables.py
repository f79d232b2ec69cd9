import json
import os
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from dlocrl.errors import DlocrlError
from dlocrl.lake.locations import list_files, storage_options
from dlocrl.lake.store import Lake
from dlocrl.schema.declaration import Column, Table
from support import FIRST, City, holders, new_workspace, post, republish

COUNTER = Table("counter", "A number.", (Column("value", pa.int64(), "The number."),))


class Count(msgspec.Struct):
    value: int


def add_one(transaction):
    transaction.replace_records([Count(sum(row.value for row in transaction.records(Count)) + 1)])


def test_racing_transactions_lose_no_update(anywhere):
    table = Lake(anywhere).table(COUNTER)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: table.transact(add_one), range(24)))
    assert table.snapshot().records(Count) == [Count(24)]
    assert len(table.dead_files()) == 23


def test_a_transaction_that_fails_leaves_nothing(folder):
    table = Lake(folder).table(COUNTER)
    table.transact(add_one)
    with pytest.raises(ZeroDivisionError):
        table.transact(lambda transaction: (add_one(transaction), 1 / 0))
    assert (table.snapshot().records(Count), table.dead_files()) == ([Count(1)], {})


def test_replaced_files_stay_for_an_hour(city):
    for number in (1, 2):
        city.drop(f"{number}.jsonl", [post(number)])
        city.ingest()
    city.lake.sweep()
    assert len(city.lake.tweets.dead_files()) == 1
    os.utime(city.lake.tweets.snapshot().files["2024-05-01"].location, (0, 0))
    city.lake.sweep()
    assert (city.lake.tweets.dead_files(), city.ask("SELECT count(*) FROM tweets")) == ({}, [(2,)])


def test_any_delta_reader_opens_the_tables(anywhere):
    city = City(new_workspace(anywhere))
    city.equip(FIRST)
    for number in range(1, 4):
        city.drop(f"{number}.jsonl", [post(number, number % 2 + 1, text="at Elm"), post(10 + number, None)])
        city.annotate()
    city.forget(["1"])

    def read(table, **options):
        return DeltaTable(table.uri, storage_options=storage_options()).to_pyarrow_table(
            engine="datafusion", **options
        )

    assert sorted(read(city.lake.tweets)["tweet_id"].to_pylist()) == ["11", "12", "13", "2", "3"]
    assert read(city.lake.tweets, filters=[("tweet_id", "=", "3")])["day"].to_pylist() == ["2024-05-02"]
    mentions = read(city.lake.annotations(FIRST.output), filters=[("poi_id", "=", "Elm")])
    assert sorted(mentions["tweet_id"].to_pylist()) == ["2", "3"]
    for table in (city.lake.dumps, city.lake.runs, city.lake.deletion_table, city.lake.registry.table):
        assert len(read(table))


def test_the_log_names_no_deleted_post(city):
    city.drop("a.jsonl", [post(1234567890123456789, text="a secret")])
    city.ingest()
    [commit] = (city.lake.tweets.location / "_delta_log").glob("*1.json")
    assert any("minValues" in json.loads(line).get("add", {}).get("stats", "") for line in commit.open())
    city.forget(["1234567890123456789"])
    assert holders(city.workspace, "1234567890123456789") == holders(city.workspace, "a secret") == []


def test_rollback_returns_to_what_was_current_before(city):
    first = city.equip(FIRST)
    second = republish(city.workspace, FIRST)
    assert city.rollback("model") == first == city.lake.registry.current("model")
    assert city.status().tracks["first"].model.kept == [first, second]
    republish(city.workspace, FIRST)
    assert city.rollback("model") == first
    with pytest.raises(DlocrlError, match="no earlier model"):
        city.rollback("model")


def test_pruning_keeps_two_predecessors_and_what_a_queued_run_names(anywhere):
    city = City(new_workspace(anywhere))
    in_use = city.equip(FIRST)
    city.drop("a.jsonl", [post(1, text="at Elm")])
    city.ingest()
    queued = city.plan()
    later = [republish(city.workspace, FIRST) for _ in range(5)]
    city.annotate(stale=True)

    def stored():
        return sorted({name.partition("-")[0] for name in list_files(city.lake.registry.root / "model")})

    assert city.status().tracks["first"].model.kept == stored() == [in_use, *later[-3:]]
    city.publish(queued)
    assert city.ask("SELECT model_version FROM mentions") == [(in_use,)]
    assert city.status().tracks["first"].model.kept == stored() == later[-3:]
