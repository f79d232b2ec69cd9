"""Typed entities on the W-NUT 2015 test set (Baldwin et al. 2015), trained on train, dev and dev_2015.

    python benchmarks/wnut15.py --data DATA_FOLDER --predictions FILE [--work WORK_FOLDER]

FILE gets one predicted BIO tag for each line of `test.conll`. WORK_FOLDER keeps the knowledge base, the
teacher, its labels and each model, so a stopped run resumes and the variants share the slow parts.
"""

import argparse
import html
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from dlocrl.entities.knowledge import write_knowledge
from dlocrl.readers import read_links, read_pos, read_typed
from dlocrl_models.entities.base import BASE_MODEL
from dlocrl_models.entities.evaluation import score_typed
from dlocrl_models.entities.knowledge import KnowledgeBase
from dlocrl_models.entities.tagger import TRANSFORMER_FOLDER, EntityTagger
from dlocrl_models.entities.teaching import gist
from dlocrl_models.entities.training import EntityTraining
from dlocrl_models.labels import LabelledTweet, Mention
from dlocrl_models.scoring import Scores
from dlocrl_models.settings import NO_TEACHER, EntitySettings, ModelSettings
from dlocrl_models.storage import written_once

UNLABELLED = ("nyc/tweets", "singapore/tweets", "melbourne/tweets", "bulk/texts")


@dataclass(frozen=True)
class Benchmark:
    data: Path
    work: Path

    def split(self, name: str) -> list[LabelledTweet]:
        return read_typed(self.data / "wnut15" / f"{name}.conll").tweets

    @cached_property
    def train(self) -> list[LabelledTweet]:
        return [tweet for name in ("train", "dev", "dev_2015") for tweet in self.split(name)]

    @cached_property
    def links(self) -> list[LabelledTweet]:
        return [
            tweet for path in sorted(self.data.glob("neel2016/*.gs")) for tweet in read_links(path).tweets
        ]

    @cached_property
    def unlabelled(self) -> list[str]:
        """The other folders' texts, with no near copy of a test tweet."""
        columns = (
            pq.read_table(self.data / f"{name}.parquet", columns=["text"])["text"] for name in UNLABELLED
        )
        texts = [*(t.text for t in self.links), *(html.unescape(t) for c in columns for t in c.to_pylist())]
        tested = {gist(tweet.text) for tweet in self.split("test")}
        return [text for text in texts if gist(text) not in tested]

    @property
    def knowledge(self) -> Path:
        sources = sorted((self.data / "wikipedia").iterdir())
        return written_once(self.work / "knowledge", lambda folder: write_knowledge(sources, folder))

    def training(
        self, has_teacher: bool = True, has_knowledge: bool = True, is_paper: bool = False
    ) -> EntityTraining:
        """Only the paper's system reads labels that are not the task's: links, and parts of speech."""
        pos_files = sorted(self.data.glob("ark_pos/*.conll")) if is_paper else []
        return EntityTraining(
            self.train,
            self.links if is_paper else [],
            [tweet for path in pos_files for tweet in read_pos(path).tweets],
            self.unlabelled,
            KnowledgeBase.load(self.knowledge) if has_knowledge else KnowledgeBase.empty(),
            ModelSettings() if has_teacher else ModelSettings(teacher=NO_TEACHER),
            EntitySettings(system="paper" if is_paper else "tagger"),
        )

    def tagger(self, options: argparse.Namespace) -> EntityTagger:
        if options.built_in:
            return EntityTagger.load(BASE_MODEL)
        name = options.system + "-untaught" * options.no_teacher + "-no-knowledge" * options.no_knowledge

        def train(folder: Path) -> None:
            training = self.training(
                not options.no_teacher, not options.no_knowledge, options.system == "paper"
            )
            training.write(folder, self.work)

        def add_teacher(folder: Path) -> None:
            """Training for the transformer would make the same model again, and keep its teacher."""
            shutil.copytree(self.work / name, folder, dirs_exist_ok=True)
            shutil.copytree(self.work / "teacher", folder / TRANSFORMER_FOLDER)

        model = written_once(self.work / name, train)
        if options.base_tagger == "transformer":
            model = written_once(self.work / f"{name}-transformer", add_teacher)
        return EntityTagger.load(model, None if options.no_knowledge else self.knowledge)


def on_whole_words(tagger: EntityTagger, tweets: Sequence[LabelledTweet]) -> list[list[Mention]]:
    """The task tags the file's own words, so a mention takes each word that it touches and that is free."""
    found: list[list[Mention]] = [[] for _ in tweets]
    for entity in tagger.annotate(pa.table({"text": [tweet.text for tweet in tweets]})).to_pylist():
        text, mentions = tweets[entity["row"]].text, found[entity["row"]]
        start, end = text.rfind(" ", 0, entity["char_start"]) + 1, f"{text} ".find(" ", entity["char_end"])
        if not mentions or mentions[-1].end < start:
            mentions.append(Mention(start, end, entity["type"]))
    return found


def scores(found: Sequence[Sequence[Mention]], tweets: Sequence[LabelledTweet]) -> dict[str, Scores]:
    return score_typed({(row, m.start, m.end, m.kind) for row, ms in enumerate(found) for m in ms}, tweets)


def bio_tags(tweet: LabelledTweet, mentions: Sequence[Mention]) -> Iterator[str]:
    for word in re.finditer("[^ ]+", tweet.text):
        inside = next((m for m in mentions if m.start <= word.start() < m.end), None)
        yield "O" if inside is None else f"{'B' if inside.start == word.start() else 'I'}-{inside.kind}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--predictions", type=Path, required=True)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--base-tagger", choices=["fast", "transformer"], default="fast")
    parser.add_argument("--system", choices=["tagger", "paper"], default="tagger")
    parser.add_argument("--no-teacher", action="store_true")
    parser.add_argument("--no-knowledge", action="store_true")
    parser.add_argument(
        "--built-in", action="store_true", help="train nothing, and score the package's model"
    )
    arguments = parser.parse_args()
    if arguments.no_teacher and arguments.base_tagger == "transformer":
        parser.error("the transformer is the teacher, so --no-teacher needs --base-tagger fast")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("dlocrl_models").setLevel(logging.INFO)
    test_file = arguments.data / "wnut15" / "test.conll"
    with TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments.data, arguments.work or Path(scratch))
        test = benchmark.split("test")
        found = on_whole_words(benchmark.tagger(arguments), test)

    tags = [tag for tweet, mentions in zip(test, found, strict=True) for tag in bio_tags(tweet, mentions)]
    lines = test_file.read_bytes().splitlines()
    tag_of = dict(zip((at for at, line in enumerate(lines) if line.strip()), tags, strict=True))
    arguments.predictions.write_text("".join(f"{tag_of.get(at, '')}\n" for at in range(len(lines))))
    for name, figures in scores(found, test).items():
        print(f"{name}:", ", ".join(f"{key} {value}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
