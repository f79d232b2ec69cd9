"""Print the steady tweets per second of spaCy's `en_core_web_sm`, with only its NER, on one core.

`speed.py` runs this with spaCy's own Python, once for each core at the same time.
"""

import json
import sys
import time
from pathlib import Path

import spacy

texts = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
pipeline = spacy.load("en_core_web_sm", enable=["ner"])
warm_up = len(texts) // 6
list(pipeline.pipe(texts[:warm_up], batch_size=256))
start = time.perf_counter()
names = sum(len(document.ents) for document in pipeline.pipe(texts[warm_up:], batch_size=256))
print((len(texts) - warm_up) / (time.perf_counter() - start), names)
