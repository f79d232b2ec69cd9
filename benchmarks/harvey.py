"""The same recogniser and recipe on HarveyNER (Chen, Xu, Zhang and Huang, 2022), for `accuracy.py`.

There is no catalogue, so the names that recur in the training split stand in for one. Those seen once stay
out of it, and teach the network what an unknown name looks like. Training tweets stand in for check-in
comments, each written at the places that it names, to show how often a name is really meant as a place.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from msgspec.structs import replace

from dlocrl.readers import read_labels
from dlocrl.schema.catalog import LOCALITIES, POI_ALIASES, POI_TIPS, POIS
from dlocrl_models.gazetteer.compile import build_gazetteer
from dlocrl_models.gazetteer.tables import KINDS
from dlocrl_models.labels import LabelledTweet
from dlocrl_models.recogniser.examples import Encoder, PlaceEncoder
from dlocrl_models.recogniser.recipe import Recipe
from dlocrl_models.recogniser.tagger import Recogniser
from dlocrl_models.scoring import Scores, score_sets
from dlocrl_models.settings import NO_TEACHER, ModelSettings
from dlocrl_models.text.names import name_key
from dlocrl_models.vector_sources import load_vectors
from dlocrl_models.weak.city import City
from dlocrl_models.weak.supply import WeakSupply

KIND_OF_TYPE = {"point": "venue", "area": "area", "road": "street", "river": "river"}


def read(path: Path) -> list[LabelledTweet]:
    return [
        replace(tweet, mentions=tuple(replace(m, kind=KIND_OF_TYPE[m.kind.lower()]) for m in tweet.mentions))
        for tweet in read_labels(path).tweets
    ]


def city_of(train: Sequence[LabelledTweet]) -> City:
    uses = defaultdict(list)
    for tweet in {tweet.text: tweet for tweet in train}.values():
        for mention in tweet.mentions:
            written = tweet.text[mention.start : mention.end]
            uses[name_key(written)].append((written, mention.kind))
    rows = []
    for key, found in uses.items():
        name, kind = Counter(found).most_common(1)[0][0]
        if len(found) > 1 and key:
            place = {"poi_id": key, "name": name, "kind": kind if kind in KINDS else "venue"}
            rows.append(place | {"visitor_count": len(found), "alias": name, "source": "name"})
    known = {row["poi_id"] for row in rows}
    comments = []
    for tweet in train:
        named = (name_key(tweet.text[m.start : m.end]) for m in tweet.mentions)
        places = [key for key in named if key in known] or ["elsewhere"]
        comments += [{"poi_id": key, "author_id": tweet.text, "text": tweet.text} for key in places]
    tips, localities = pa.Table.from_pylist(comments, POI_TIPS.arrow), LOCALITIES.arrow.empty_table()
    rows.append({"poi_id": "elsewhere", "name": "Qqq", "alias": "Qqq", "source": "name"})
    pois, aliases = (pa.Table.from_pylist(rows, table.arrow) for table in (POIS, POI_ALIASES))
    return City(build_gazetteer(pois, aliases, tips, localities), tips.slice(0, 0), localities, [])


def typed_scores(recogniser: Recogniser, encoder: Encoder, tweets: Sequence[LabelledTweet]) -> Scores:
    inputs = encoder.inputs(encoder.examples(tweets))
    spans, tokens = recogniser.find(inputs), inputs.tokens
    columns = (
        spans.text,
        tokens.start[spans.first],
        tokens.end[spans.stop - 1],
        spans.by_kind.argmax(axis=1),
    )
    gold = {
        (row, m.start, m.end, encoder.kinds.index(m.kind)) for row, t in enumerate(tweets) for m in t.mentions
    }
    return score_sets(set(zip(*(column.tolist() for column in columns), strict=True)), gold)


def run(folder: Path, seed: int, splits: Sequence[str] = ("dev", "test")) -> dict[str, Scores]:
    train, dev = read(folder / "train.bio"), read(folder / "dev.bio")
    settings, city = ModelSettings(seed=seed, teacher=NO_TEACHER), city_of(train)
    encoder = PlaceEncoder(
        tuple(KIND_OF_TYPE.values()), load_vectors(settings.vectors, [], seed), city.gazetteer
    )
    recogniser = Recipe(
        encoder.examples(train), encoder.examples(dev), WeakSupply(city, seed), encoder, settings
    ).run()
    return {split: typed_scores(recogniser, encoder, read(folder / f"{split}.bio")) for split in splits}
