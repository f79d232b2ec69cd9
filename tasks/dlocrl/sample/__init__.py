"""The synthetic sample: real Singapore places, with made-up check-ins, tweets and labels.

It shows the pipeline working and feeds the tests. Scores on it say nothing about real tweets.
"""

import csv
import gzip
import html
import io
import random
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

import msgspec

from dlocrl.lake.locations import Location, write_file
from dlocrl.places.overrides import write_template
from dlocrl.sample.author import PHRASES, Author, Draft
from dlocrl.sample.checkins import checkin, checkins
from dlocrl.sample.entities import entity_tweet, name_table, tagged_lines, typed_label
from dlocrl.sample.places import HERE, load_places, venue_list
from dlocrl.workspace import SETTINGS_FILE, Workspace

SAMPLE_MARKER = "SYNTHETIC.txt"
FIRST_DAY = datetime(2024, 3, 4, tzinfo=UTC)
WEEKS = 3
TWEETS_PER_DAY = 110
LABELLED_TWEETS = {"train": 500, "dev": 100, "test": 100}
TYPED_TWEETS = {"train": 300, "dev": 60, "test": 60}
ENTITY_TWEETS, LINKED_TWEETS, TAGGED_TWEETS = 400, 100, 60
SPIKE_PLACE, SPIKE_DAY, SPIKE_TWEETS = "National Stadium", FIRST_DAY + timedelta(days=18), 60
BAD_ROWS = (b'{"id_str": "1", "text": "this line was cut sho', b"<html>502 Bad Gateway</html>")
AUTHORS = 600
PHONE_APP = "Twitter for iPhone"


def write_sample(root: Location | str, seed: int = 7) -> Workspace:
    """Make a workspace whose inboxes hold the sample, and whose settings download nothing."""
    workspace = Workspace.create(root)
    write_template(workspace.root)
    write_file(workspace.root / SETTINGS_FILE, (HERE / SETTINGS_FILE).read_bytes())
    author = Author(load_places(), random.Random(seed))

    _write_csv(workspace.inbox("venues") / "singapore.csv", venue_list(author.places))
    earlier = FIRST_DAY - timedelta(days=60)
    rows = [_post(author, draft, earlier, timedelta(days=60), app) for draft, app in checkins(author)]
    _write_lines(workspace.inbox("checkins") / "checkins.jsonl.gz", [*rows, *BAD_ROWS])

    for week in range(WEEKS):
        days = [FIRST_DAY + timedelta(weeks=week, days=day) for day in range(7)]
        rows = [row for day in days for row in _day_of_posts(author, day)]
        bad_rows = BAD_ROWS if week == 0 else ()
        _write_lines(workspace.inbox("tweets") / f"week-{week + 1}.jsonl.gz", [*rows, *bad_rows])

    for split, count in LABELLED_TWEETS.items():
        labels = ({"id": f"{split}-{number}", **vars(author.tweet())} for number in range(count))
        _write_lines(workspace.inbox("labels") / f"{split}.jsonl", map(msgspec.json.encode, labels))

    write_file(workspace.root / SAMPLE_MARKER, b"The tweets, check-ins and labels here are made up.\n")
    return Workspace.open(root)


def add_entities(workspace: Workspace, seed: int = 7) -> None:
    """Add a knowledge base, labels for the entity model, and a dump of tweets that name its entities."""
    author = Author(load_places(), random.Random(seed))
    _write_csv(workspace.inbox("knowledge") / "names.csv", name_table(author))
    days = [FIRST_DAY + timedelta(days=number % (7 * WEEKS)) for number in range(ENTITY_TWEETS)]
    rows = [_post(author, entity_tweet(author), day, timedelta(hours=16), PHONE_APP) for day in days]
    _write_lines(workspace.inbox("tweets") / "entities.jsonl.gz", rows)

    typed = {split: [typed_label(author) for _ in range(count)] for split, count in TYPED_TWEETS.items()}
    for split, labels in typed.items():
        _write_lines(workspace.inbox("entity_labels") / f"{split}.jsonl", map(msgspec.json.encode, labels))
    links = (msgspec.json.encode(typed_label(author)) for _ in range(LINKED_TWEETS))
    _write_lines(workspace.inbox("entity_links") / "links.jsonl", links)
    tags = (line.encode() for _ in range(TAGGED_TWEETS) for line in tagged_lines(typed_label(author)))
    _write_lines(workspace.inbox("pos_tags") / "tags.tsv", tags)


def _day_of_posts(author: Author, day: datetime) -> list[bytes]:
    is_weekend = day.weekday() >= 5
    count = round(TWEETS_PER_DAY * (1.25 if is_weekend else 0.9)) + author.rng.randrange(-10, 10)
    posts = [(author.tweet(), PHONE_APP) for _ in range(count)]
    posts += [(Draft(f"RT @{author.word('user')}: {draft.text}"), app) for draft, app in posts[:6]]
    posts += [checkin(author, place) for place in author.rng.sample(author.places, 3)]
    if day == SPIKE_DAY:
        venue = next(place for place in author.places if place.name == SPIKE_PLACE)
        posts += [
            (author.fill(author.rng.choice(PHRASES["spike"]), venue), PHONE_APP) for _ in range(SPIKE_TWEETS)
        ]
    # The first 16 hours of a UTC day are 8:00 to midnight in Singapore.
    return [_post(author, draft, day, timedelta(hours=16), app) for draft, app in posts]


def _post(author: Author, draft: Draft, earliest: datetime, span: timedelta, app: str) -> bytes:
    """One line as API v1.1 sent it."""
    created_at = earliest + span * author.rng.random()
    point = None if draft.lat is None else {"type": "Point", "coordinates": [draft.lon, draft.lat]}
    # As in a real id, the high bits count milliseconds from Twitter's epoch.
    tweet_id = (int(created_at.timestamp() * 1000) - 1_288_834_974_657) << 22 | author.rng.getrandbits(22)
    return msgspec.json.encode(
        {
            "id_str": str(tweet_id),
            "created_at": created_at.strftime("%a %b %d %H:%M:%S +0000 %Y"),
            "text": html.escape(draft.text, quote=False),
            "user": {"id_str": str(1000 + author.rng.randrange(AUTHORS))},
            "coordinates": point,
            "lang": "en",
            "source": app,
        }
    )


def _write_csv(path: Location, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(text := io.StringIO()).writerows(rows)
    write_file(path, text.getvalue().encode())


def _write_lines(path: Location, lines: Iterable[bytes]) -> None:
    content = b"".join(line + b"\n" for line in lines)
    write_file(path, gzip.compress(content, mtime=0) if path.name.endswith(".gz") else content)
