"""One function for each command. Each imports its stage only when it runs."""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dlocrl.errors import DlocrlError
from dlocrl.plain_text import json_text, printable

if TYPE_CHECKING:
    from dlocrl.track import Track
    from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)


def _named_workspace(arguments: Namespace) -> str | None:
    return arguments.workspace or os.environ.get("DLOCRL_WORKSPACE")


def _workspace(arguments: Namespace) -> "Workspace":
    from dlocrl.stages.upgrade import open_workspace
    from dlocrl.workspace import SETTINGS_FILE

    root = _named_workspace(arguments)
    if not root and not Path(SETTINGS_FILE).exists():
        raise DlocrlError("Name a workspace with -w DIR or DLOCRL_WORKSPACE. `dlocrl init DIR` makes one.")
    return open_workspace(root or ".")


def _tracks(arguments: Namespace) -> "Sequence[Track]":
    """The one that the command line chose, or else all. A command's switches and output are the first's."""
    from dlocrl.stages.tracks import TRACKS, named

    return [named(arguments.track)] if arguments.track else TRACKS


def init(arguments: Namespace) -> None:
    """make a workspace with a commented settings file"""
    from dlocrl.places.overrides import write_template
    from dlocrl.workspace import SETTINGS_FILE, Workspace

    directory = arguments.directory or _named_workspace(arguments)
    if not directory:
        raise DlocrlError("Name the folder to make: `dlocrl init DIR`.")
    workspace = Workspace.create(directory)
    write_template(workspace.root)
    print(printable(str(workspace.root)))
    logger.info(
        "Next, set time_zone in %s and fill the inbox:\n"
        "  inbox/checkins, inbox/venues  check-in tweets, a venue list, or both\n"
        "  inbox/tweets                  the tweets to annotate\n"
        "  inbox/labels                  labelled tweets, if you have any\n"
        "To find people, companies and teams too, set enabled = true under [entities].\n"
        "Then: dlocrl -w %s run",
        SETTINGS_FILE,
        directory,
    )


def demo(arguments: Namespace) -> None:
    """run the bundled synthetic sample through the DAGs"""
    from dlocrl.demo import demo

    demo(arguments.directory or Path("dlocrl-demo"))


def run(arguments: Namespace) -> None:
    """run the three DAGs once, on embedded Airflow"""
    workspace = _workspace(arguments)
    from dlocrl.airflow import run_once
    from dlocrl.stages.early_check import preview_new_files

    preview_new_files(workspace)
    run_once(workspace)


def up(arguments: Namespace) -> None:
    """start Airflow's scheduler and web UI, on loopback"""
    workspace = _workspace(arguments)
    from dlocrl.airflow import up

    up(workspace, arguments.port)


def catalog(arguments: Namespace) -> None:
    """build the venue catalogue from check-ins and venue lists, and any knowledge base"""
    workspace, tracks = _workspace(arguments), _tracks(arguments)
    from dlocrl.stages.build import build
    from dlocrl.stages.tracks import for_each

    def build_one(track: "Track") -> None:
        if track is not tracks[0]:
            build(workspace, track)
        elif version := build(workspace, track, arguments.force, arguments.accept_drift).version:
            print(version)
        else:
            raise DlocrlError(f"Put files for the {track.reference.noun} in {track.reference.folders}.")

    for_each(tracks, build_one)


def knowledge(arguments: Namespace) -> None:
    """build only the knowledge base of people, companies and other entities"""
    catalog(arguments)


def train(arguments: Namespace) -> None:
    """train the models, and promote them if they are no worse"""
    workspace, tracks = _workspace(arguments), _tracks(arguments)
    from dlocrl.stages.tracks import for_each
    from dlocrl.stages.train import train

    def train_one(track: "Track") -> None:
        train(workspace, track, arguments.force)
        if track is tracks[0]:
            print(track.required(workspace).model, flush=True)

    for_each(tracks, train_one)


def annotate(arguments: Namespace) -> None:
    """store new dumps and annotate what is pending"""
    workspace = _workspace(arguments)
    from dlocrl.stages.annotate import annotate

    annotate(workspace, accept_drift=arguments.accept_drift)


def backfill(arguments: Namespace) -> None:
    """annotate days again with the current catalogue and models"""
    if not (arguments.first or arguments.stale):
        raise DlocrlError("Give the days, as in `backfill 2024-03-01 2024-03-07`, or --stale.")
    workspace = _workspace(arguments)
    from dlocrl.report import write_report
    from dlocrl.stages.annotate import Days, annotate
    from dlocrl.stages.build import build

    for track in _tracks(arguments):
        if arguments.stale and track.reference.lacks_corrections(workspace):
            build(workspace, track, accept_drift=arguments.accept_drift)
    last, had_report = arguments.last or arguments.first, workspace.report.exists()
    annotate(workspace, Days(arguments.first, last, arguments.stale), arguments.accept_drift)
    if had_report:
        logger.info("Wrote %s again.", write_report(workspace))


def evaluate(arguments: Namespace) -> None:
    """score the current models on labelled tweets: a table, or JSON when piped"""
    track = _tracks(arguments)[0]
    if arguments.errors and not track.model.mistakes:
        raise DlocrlError(f"--errors cannot list those of the {track.model.noun}.")
    from dlocrl.cli.evaluate import describe
    from dlocrl.stages.train import evaluate

    results = evaluate(_workspace(arguments), track, arguments.labels, arguments.errors)
    print(describe(results) if sys.stdout.isatty() else json_text(results))


def sql(arguments: Namespace) -> None:
    """query the views, or export them"""
    from dlocrl.cli.query import run_query, show_examples

    if arguments.example == "":
        show_examples()
    elif (arguments.query is None) == (arguments.example is None):
        raise DlocrlError('Give a query, as in `sql "FROM top_venues LIMIT 10"`, or --example NAME.')
    else:
        query = sys.stdin.read() if arguments.query == "-" else arguments.query
        run_query(_workspace(arguments), query, arguments.example, arguments.format, arguments.output)


def status(arguments: Namespace) -> None:
    """show versions, scores, pending and refused dumps, and the last runs"""
    workspace = _workspace(arguments)
    from dlocrl.cli.status import as_json, describe
    from dlocrl.report.assessment import assess, is_report_stale

    found = assess(workspace)
    is_stale = is_report_stale(workspace, found.state)
    print((as_json if arguments.json else describe)(found, is_stale))


def report(arguments: Namespace) -> None:
    """write the HTML report, to explore the results in"""
    first, last = arguments.first, arguments.last
    if first and last and last < first:
        raise DlocrlError(f"The last day, {last}, is before the first, {first}.")
    workspace = _workspace(arguments)
    from dlocrl.lake.locations import locate
    from dlocrl.report import write_report

    target = arguments.output and locate(arguments.output)
    written = write_report(workspace, target, first, last, arguments.min_confidence, not arguments.no_posts)
    print(printable(str(written)))


def review(arguments: Namespace) -> None:
    """check posts in a browser or a spreadsheet, to measure and improve the results"""
    if arguments.export and arguments.sheet:
        raise DlocrlError("Give either --export or --import.")
    if (arguments.queue or arguments.posts) and not arguments.export:
        raise DlocrlError("--queue and --posts go with --export. The page has every queue.")
    workspace = _workspace(arguments)
    from getpass import getuser

    from dlocrl.cli.review import export_sheet, import_sheet, serve
    from dlocrl.labelling.review import Review
    from dlocrl.stages.tracks import PLACES

    catalog_version = PLACES.required(workspace).reference
    with workspace.connect() as connection:
        review = Review(workspace, connection, arguments.by or getuser())
        if arguments.export:
            export_sheet(review, arguments.export, arguments.queue or "measure", arguments.posts)
        elif arguments.sheet:
            import_sheet(review, arguments.sheet, PLACES.reference_dir(workspace, catalog_version))
        else:
            serve(review, arguments.port)


def explain(arguments: Namespace) -> None:
    """show the mentions in a text, their candidates, what Geo-PL changed, and any entities"""
    workspace = _workspace(arguments)
    from dlocrl.api import EntityPipeline, Pipeline
    from dlocrl.cli.explain import describe, describe_entities, whereabouts
    from dlocrl.stages.tracks import ENTITIES

    # Bytes in an argument that are not UTF-8 arrive as surrogates, which Arrow refuses.
    text = os.fsencode(arguments.text).decode(errors="replace")
    if arguments.entities:
        entities = EntityPipeline(workspace).annotate(text)
        print(json_text(entities) if arguments.json else describe_entities(entities))
        return
    pipeline = Pipeline(workspace)
    mentions = pipeline.annotate(text, arguments.point)
    where = whereabouts(pipeline.catalog_dir, mentions)
    print(json_text(mentions) if arguments.json else describe(text, mentions, where))
    if not arguments.json and ENTITIES.current(workspace):
        print(f"\n{describe_entities(EntityPipeline(workspace).annotate(text))}")


def read(arguments: Namespace) -> None:
    """print the posts, venues or labels in a file as JSON lines, and say which columns were used"""
    from dlocrl.cli.read import print_file
    from dlocrl.settings import Settings

    has_workspace = _named_workspace(arguments) or Path("dlocrl.toml").exists()
    settings = _workspace(arguments).settings if has_workspace else Settings()
    print_file(arguments.file, arguments.kind, settings, arguments.derive_ids, arguments.raw)


def forget(arguments: Namespace) -> None:
    """delete tweets, or all of an author's, from everything stored"""
    workspace = _workspace(arguments)
    from dlocrl.cli import ids
    from dlocrl.stages.forget import forget

    tweet_ids, author_ids = ids.tweet_ids(arguments.tweet), ids.author_ids(workspace, arguments.author)
    if not (tweet_ids or author_ids):
        raise DlocrlError("Say what to forget: --tweet ID, --author ID, or both.")
    forget(workspace, tweet_ids, author_ids)


def rollback(arguments: Namespace) -> None:
    """restore the previous catalogue, model, knowledge base or entity model"""
    workspace = _workspace(arguments)
    from dlocrl.stages.rollback import rollback

    print(rollback(workspace, arguments.what))
