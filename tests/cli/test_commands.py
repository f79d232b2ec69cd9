import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dlocrl.api import Candidate, Mention, connect
from dlocrl.cli.explain import describe

COMMANDS_PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")


def one(workspace, query):
    with connect(workspace) as connection:
        return connection.sql(query).fetchall()[0]


def test_every_command_and_option_is_documented(dlocrl):
    commands = re.findall(r"^    (\w+) ", dlocrl("--help").out, re.MULTILINE)
    assert len(commands) >= 16
    for command in commands:
        assert f"`{command}" in COMMANDS_PAGE
        for option in re.findall(r"--[a-z-]+", dlocrl(command, "--help").out):
            assert option in COMMANDS_PAGE


def test_ways_to_name_a_workspace(dlocrl, tmp_path, monkeypatch):
    city = tmp_path / "my city's [1]"
    monkeypatch.chdir(tmp_path)
    assert dlocrl("init", city).out == f"{city}\n"
    assert "-w DIR" in dlocrl("status").err
    expected = dlocrl("-w", city, "status").out
    assert "No catalogue yet" in expected
    assert dlocrl("status", "-w", city).out == expected
    monkeypatch.chdir(city)
    assert dlocrl("status").out == expected
    monkeypatch.setenv("DLOCRL_WORKSPACE", str(tmp_path))
    assert "not a workspace" in dlocrl("status").err
    assert dlocrl("-w", city, "status").out == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["catalog"], "inbox"),
        (["train"], "catalog"),
        (["explain", "hello"], "no catalogue"),
        (["evaluate", "missing.jsonl"], "dlocrl catalog"),
        (["backfill"], "--stale"),
        (["backfill", "03/04/2024", "05/04/2024"], "YYYY-MM-DD"),
        (["backfill", "2024-03-05", "2024-03-04"], "2024-03-05"),
        (["forget"], "--tweet"),
        (["forget", "--author", "@amy"], "handle"),
        (["forget", "--tweet", "1,36804E+18"], "rounded"),
        (["rollback", "model"], "model"),
        (["rollback", "entity-model"], "entity-model"),
        (["knowledge"], "inbox/knowledge"),
        (["train", "--entities"], "inbox/entity_labels"),
        (["evaluate", "--entities", "missing.jsonl"], "no entity model"),
        (["read", "missing.jsonl"], "missing.jsonl"),
        (["up", "--port", "99999"], "--port"),
    ],
)
def test_mistakes_get_a_message(dlocrl, empty, words, message):
    result = dlocrl(empty, *words)
    assert result.code in (1, 2)
    assert result.out == ""
    assert message in result.err


def test_read(dlocrl, tmp_path):
    def post(number):
        created_at = "Mon Mar 04 08:00:00 +0000 2024"
        return json.dumps(
            {"id_str": number, "text": "hi \x1b", "created_at": created_at, "user": {"id_str": "9"}}
        )

    notice = json.dumps({"delete": {"status": {"id_str": "2", "user_id_str": "9"}}})
    (dump := tmp_path / "dump.jsonl").write_text("\n".join([*map(post, "3213"), "{cut", notice]))
    result = dlocrl("read", dump)
    posts = [json.loads(line) for line in result.out.splitlines()]
    assert [post["tweet_id"] for post in posts] == ["3", "1"]
    assert posts[0].items() >= {"text": "hi \x1b", "created_at": "2024-03-04T08:00:00Z", "lat": None}.items()
    assert result.code == 0
    assert "dump.jsonl, line 5" in result.err
    assert len(dlocrl("read", dump, "--raw").out.splitlines()) == 4


@pytest.mark.parametrize(
    ("content", "first", "said"),
    [
        (
            "ID,Tweet,Sent Date,likes\n1,hi,,2\n",
            "tweet_id",
            ["text <- Tweet", "Unused: Sent Date, likes", "no time"],
        ),
        ("Title,Venue Lat,Venue Lng\nZoo,1,2\n", "venue_id", ["lat <- Venue Lat", "Venues: 1."]),
        ('{"id": 1, "text": "Zoo", "label": [[0, 3, "LOC"]]}', "id", ["Labelled tweets: 1."]),
        ("Zoo B-LOC\n", "id", ["Labelled tweets: 1."]),
        ('{"id": 1, "text": "Zoo", "label": 1, "mentions": []}', "tweet_id", ["Unused: label, mentions"]),
    ],
)
def test_read_tells_what_a_file_holds_and_which_columns_it_used(dlocrl, tmp_path, content, first, said):
    (file := tmp_path / "file").write_text(content)
    result = dlocrl("read", file)
    assert (result.code, next(iter(json.loads(result.out)))) == (0, first)
    assert [words for words in said if words not in result.err] == []


def test_read_follows_the_settings_of_a_workspace(dlocrl, empty, tmp_path):
    (file := tmp_path / "file").write_text("nr,inhalt,date\n1,hi,06/03/2021\n")
    assert "[columns]" in dlocrl(empty, "read", file).err
    (empty.root / "dlocrl.toml").write_text(
        "[columns]\ntweet_id = 'Nr'\ntext = ['Inhalt']\ndate_order = 'dmy'\ntime_zone = 'europe/berlin'\n"
    )
    assert json.loads(dlocrl(empty, "read", file).out)["created_at"] == "2021-03-05T23:00:00Z"


def test_a_night_by_hand(dlocrl, trained_workspace):
    city = trained_workspace
    assert "week-1.jsonl.gz" in dlocrl(city, "status").out
    assert dlocrl(city, "catalog").out == f"{city.lake.registry.current('catalog')}\n"
    assert dlocrl(city, "annotate").code == 0
    status = dlocrl(city, "status").out
    assert "Nothing is pending" in status
    assert "Synthetic sample" in status
    fields = json.loads(dlocrl(city, "status", "--json").out)
    counts = one(city, "SELECT count(*), (SELECT count(*) FROM mentions) FROM tweets")
    assert (fields["tweets"], fields["mentions"], fields["entities"]) == (*counts, None)
    versions = one(city, "SELECT DISTINCT catalog_version, model_version FROM mentions")
    assert (fields["catalog"]["current"], fields["model"]["current"]) == versions

    (city.root / "overrides.csv").write_text("action,phrase\nblock,National Stadium\n")
    assert "backfill --stale" in dlocrl(city, "status").out
    blocked = "SELECT count(*) FROM mentions WHERE mention ILIKE 'national stadium'"
    (before,) = one(city, blocked)
    assert dlocrl(city, "backfill", "2024-03-22").code == 0
    assert 0 < one(city, blocked)[0] < before
    assert dlocrl(city, "backfill", "--stale").code == 0
    assert one(city, blocked) == (0,)


def test_forget(dlocrl, annotated_workspace, monkeypatch):
    first, last, author = one(
        annotated_workspace, "SELECT min(tweet_id), max(tweet_id), mode(author_id) FROM tweets"
    )
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f'="{last}";\r\n'.encode("utf-16"))))
    link = f"https://example.com/amy/status/{first}?s=20"
    result = dlocrl(annotated_workspace, "forget", "--tweet", link, "-", "--author", author)
    assert result.code == 0
    left = f"SELECT count(*) FROM tweets WHERE tweet_id IN ('{first}', '{last}') OR author_id = '{author}'"
    assert one(annotated_workspace, left) == (0,)


def test_rollback(dlocrl, trained_workspace):
    before = trained_workspace.lake.registry.current("catalog")
    assert dlocrl(trained_workspace, "catalog", "--force").out != f"{before}\n"
    assert dlocrl(trained_workspace, "rollback", "catalog").out == f"{before}\n"


def test_evaluate(dlocrl, trained_original):
    scores = json.loads(
        dlocrl(trained_original, "evaluate", trained_original.inbox("labels") / "dev.jsonl").out
    )
    assert set(scores) == {"recognition", "linking", "end_to_end"}
    assert all(0 < task[name] <= 100 for task in scores.values() for name in ("precision", "recall", "f1"))


def test_evaluate_on_a_terminal(dlocrl, trained_original, monkeypatch, tmp_path):
    label = {"text": "lunch at Lau Pa Sat, so qqq", "mentions": [{"start": 24, "end": 27}]}
    (labels := tmp_path / "labels.jsonl").write_text(json.dumps(label))
    errors = json.loads(dlocrl(trained_original, "evaluate", labels, "--errors").out)["errors"]
    assert [error["error"] for error in errors] == ["not a place", "missed"]
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = dlocrl(trained_original, "evaluate", labels, "--errors").out
    assert "lunch at [Lau Pa Sat], so qqq" in shown
    assert "Finding the names 0.0 0.0 0.0 1" in " ".join(shown.split())


def test_entities_by_hand(dlocrl, entity_workspace):
    city = entity_workspace
    assert dlocrl(city, "knowledge").out == f"{city.lake.registry.current('knowledge')}\n"
    assert dlocrl(city, "train", "--entities").out == f"{city.lake.registry.current('entity-model')}\n"
    status = json.loads(dlocrl(city, "status", "--json").out)["entities"]
    assert status["rows"] == one(city, "SELECT count(*) FROM entities")[0]
    scores = dlocrl(city, "evaluate", "--entities", city.inbox("entity_labels") / "test.jsonl").out
    assert json.loads(scores) == status["metrics"]["test"]

    before = city.lake.registry.current("knowledge")
    (city.inbox("knowledge") / "more.csv").write_text("name,type\nOdette Farrin,person\n")
    assert dlocrl(city, "catalog").out == f"{city.lake.registry.current('catalog')}\n"
    shown = dlocrl(city, "status").out
    assert "Of the people, companies" in shown and "backfill --stale" in shown
    assert dlocrl(city, "rollback", "knowledge").out == f"{before}\n"
    assert "Nothing is pending" in dlocrl(city, "status").out


def test_with_a_knowledge_base_alone_both_ways_to_entities_are_named(dlocrl, trained_workspace):
    for command in ("train", "status"):
        ran = dlocrl(trained_workspace, command)
        assert "entit" not in (ran.out + ran.err).lower()
    (trained_workspace.inbox("knowledge") / "some.csv").write_text("name,type\nZentrova,company\n")
    trained = dlocrl(trained_workspace, "train")
    assert trained.code == 0
    for message in (trained.err, dlocrl(trained_workspace, "status").out):
        assert "enabled = true" in message and "inbox/entity_labels" in message


def test_explain_shows_entities_once_they_are_switched_on(dlocrl, trained_workspace):
    text, settings = "Obama spoke at Marina Bay Sands", trained_workspace.root / "dlocrl.toml"
    assert "enabled = true" in dlocrl(trained_workspace, "explain", "--entities", text).err
    settings.write_text(settings.read_text() + "\n[entities]\nenabled = true\n")
    shown = dlocrl(trained_workspace, "explain", text).out
    assert "[Marina Bay Sands]" in shown and re.search(r"Obama +0 to 5 +person", shown)
    command = [sys.executable, "-m", "dlocrl", f"--workspace={trained_workspace.root}", "explain", text]
    assert subprocess.check_output(command, text=True) == shown
    first, *_ = json.loads(dlocrl(trained_workspace, "explain", "--entities", "--json", text).out)
    assert (first["mention"], first["type"], first["kb_title"]) == ("Obama", "person", None)


def test_explain(dlocrl, trained_original):
    text = "dinner at Marina Bay Sands tonight \x1b[2J"
    shown = dlocrl(trained_original, "explain", text, "--point", "-1.28", "103.86").out
    assert shown.startswith("dinner at [Marina Bay Sands] tonight \\x1b[2J\n")
    (mention,) = json.loads(dlocrl(trained_original, "explain", text, "--json").out)
    assert mention["candidates"][0]["poi_id"] in shown
    assert "No place" in dlocrl(trained_original, "explain", "").out


def test_explain_names_what_geopl_overruled():
    candidates = [Candidate("p1", "Kopi North", 0.3, 0.8), Candidate("p2", "Kopi South", 0.4, 0.1)]
    mention = Mention(
        0, 4, "kopi", 0.9, "linked", "p1", "Kopi North", None, 1, 2, 0.8, "Kopi", candidates, True
    )
    shown = describe("kopi", [mention], {"p1": "1 North Road", "p2": ""})
    assert "1 North Road" in shown
    assert "the linker preferred Kopi South (p2)" in shown


def test_run_names_a_refused_venue_list_before_it_starts_airflow(dlocrl, city, monkeypatch):
    started = []
    monkeypatch.setattr("dlocrl.airflow.run_once", started.append)
    (city.workspace.inbox("venues") / "bad.csv").write_text("nom,lat,lon\nZoo,1,2\n")
    result = dlocrl(city.workspace, "run")
    assert (result.code, started) == (1, [])
    assert "error: inbox/venues/bad.csv was refused" in result.err
    (city.workspace.inbox("venues") / "good.csv").write_text("name,lat,lon\nZoo,1,2\n")
    assert "warning: inbox/venues/bad.csv was refused" in dlocrl(city.workspace, "run").err
    assert len(started) == 1


def test_forget_takes_the_ids_of_any_platform_but_not_their_pages(dlocrl, city):
    ids = ["https://one.example/users/ann/statuses/1", "tag:one.example,2017-04-21:objectId=2", "1", "3"]
    city.drop("a.jsonl", [{"id": one, "text": "a", "author_id": f"reddit:ann{one == '3':d}"} for one in ids])
    city.ingest()
    assert "is a link" in dlocrl(city.workspace, "forget", "--tweet", "https://one.example/@ann/1").err
    assert dlocrl(city.workspace, "forget", "--tweet", *ids[:2], "--author", "reddit:Ann1").code == 0
    assert city.ask("SELECT tweet_id FROM tweets") == [("1",)]
