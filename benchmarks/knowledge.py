"""Time the build of a knowledge base as a whole process, and measure its peak memory.

    python benchmarks/knowledge.py [--articles 10000 40000] [--tables FOLDER]

For each size it generates a multistream bzip2 dump, a day of page views and a file of DBpedia types.
With --tables it builds from the files in that folder instead. Prints one JSON line for each build.
"""

import argparse
import bz2
import gzip
import json
import tempfile
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pyarrow.parquet as pq
from processes import time_python

PAGES_PER_STREAM = 100
SENTENCES, WORDS = 30, 18
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
VOCABULARY = np.array(["".join(parts) for parts in product(SYLLABLES, repeat=3)], dtype=object)
IS_A = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
BUILD = (
    "import sys; from pathlib import Path; from dlocrl.entities.knowledge import write_knowledge;"
    "write_knowledge(list(Path(sys.argv[1]).iterdir()), Path(sys.argv[2]))"
)


def title(number: int) -> str:
    first, second = divmod(number, len(VOCABULARY))
    return f"{VOCABULARY[second]} {VOCABULARY[(first + 7 * second) % len(VOCABULARY)]}".title()


def pages(articles: int) -> Iterator[str]:
    """Each article has a redirect, an infobox, footnotes and a link in every sentence."""
    generator = np.random.default_rng(0)

    def skewed(limit: int, *shape: int) -> np.ndarray:
        return np.asarray(limit ** generator.random(shape) - 1, int)

    for number in range(articles):
        text = f"{{{{Infobox|name={title(number)}|born={{{{date|1970|1|1}}}}}}}}\n'''{title(number)}'''"
        sentences = VOCABULARY[skewed(len(VOCABULARY), SENTENCES, WORDS)]
        for place, (words, target) in enumerate(zip(sentences, skewed(articles, SENTENCES), strict=True)):
            label = f"|{words[0]}" if place % 3 == 0 else ""
            text += f" {' '.join(words).capitalize()} [[{title(target)}{label}]]."
            if place % 5 == 0:
                text += f"<ref>{{{{cite web|url=https://example.org/{target}|title={words[1]}}}}}</ref>\n"
        page = "<page><title>{}</title><ns>0</ns>{}<revision><text>{}</text></revision></page>\n"
        yield page.format(title(number), "", escape(text))
        yield page.format(f"The {title(number)}", f'<redirect title="{title(number)}" />', "")


def generate(folder: Path, articles: int) -> int:
    """Returns the size of the XML."""
    size, remaining = 0, pages(articles)
    with (folder / "pages-articles.xml.bz2").open("wb") as dump:
        dump.write(bz2.compress(b'<mediawiki xml:lang="en">\n'))
        while stream := "".join(islice(remaining, PAGES_PER_STREAM)).encode():
            size += len(stream)
            dump.write(bz2.compress(stream))
        dump.write(bz2.compress(b"</mediawiki>\n"))
    with gzip.open(folder / "views.gz", "wt") as views, gzip.open(folder / "types.ttl.gz", "wt") as types:
        for number in range(articles):
            page, count = title(number).replace(" ", "_"), articles // (number + 1)
            views.write(f"en.wikipedia {page} {number} desktop {count} M{count}\n")
            kind = f"<http://dbpedia.org/ontology/Type{number % 400}>"
            types.write(f"<http://dbpedia.org/resource/{page}> {IS_A} {kind} .\n")
    return size


def time_build(inputs: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        return time_python("-c", BUILD, inputs, folder) | {
            "entities": pq.read_metadata(Path(folder, "kb_entities.parquet")).num_rows,
            "names": pq.read_metadata(Path(folder, "kb_names.parquet")).num_rows,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--articles", type=int, nargs="+", default=[10_000, 40_000])
    parser.add_argument("--tables", type=Path)
    arguments = parser.parse_args()
    if arguments.tables:
        print(json.dumps(time_build(arguments.tables)))
        return
    for articles in arguments.articles:
        with tempfile.TemporaryDirectory() as folder:
            megabytes = generate(Path(folder), articles) / 1e6
            figures = time_build(Path(folder))
        rate = round(megabytes / figures["wall_s"], 1)
        print(json.dumps({"xml_mb": round(megabytes), "xml_mb_per_s": rate, **figures}), flush=True)


if __name__ == "__main__":
    main()
