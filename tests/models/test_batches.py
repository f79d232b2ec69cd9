"""Long posts cost what the same words would in short ones."""

import tracemalloc

import numpy as np
import pyarrow as pa

from dlocrl_models.batches import annotate_distinct
from dlocrl_models.entities.candidates import written
from dlocrl_models.text.tokens import tokenise


def test_a_batch_is_bounded_by_the_length_of_its_texts():
    texts, sizes = [f"{row} " + "a" * (25_000 if row % 3 else 9) for row in range(60)], []

    def annotate(batch):
        sizes.append(sum(map(len, batch.to_pylist())))
        return np.arange(len(batch)), pa.table({"text": batch})

    found = annotate_distinct(annotate, pa.table({"text": texts}), at_once=500)
    assert (found["row"].to_pylist(), found["text"].to_pylist()) == (list(range(60)), texts)
    assert max(sizes) < 100_000


def test_the_spans_of_a_long_post_do_not_each_copy_it():
    texts = ["Tern " * 5_000]
    tokens, first = tokenise(texts), np.arange(5_000)
    tracemalloc.start()
    spans = written(texts, tokens, first, first + 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert spans == ["Tern"] * 5_000
    assert peak < 5_000 * 1_000
