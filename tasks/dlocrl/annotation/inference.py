"""Running the models over pieces of partitions. Many small pieces share a batch."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dlocrl.schema.store import TWEETS
from dlocrl.store import partitions, pieces
from dlocrl.store.layers import LAYERS
from dlocrl.store.partitions import Span, Stamp
from dlocrl.store.pieces import Piece
from dlocrl.workspace import Workspace

logger = logging.getLogger(__name__)

_TWEETS_PER_BATCH = 20_000
_TWEETS_PER_MESSAGE = 200_000
_FROM_TWEET = ["tweet_id", "created_at", "author_id", "is_retweet", "position"]


def make_pieces(workspace: Workspace, stamp: Stamp, wanted: Sequence[Piece]) -> None:
    """Make those of the pieces that no earlier attempt has left."""
    folder = pieces.folder(workspace, stamp)
    missing = {n: piece for n, piece in enumerate(wanted) if not (folder / piece.file_name).exists()}
    if not missing:
        return
    from dlocrl_models.batches import in_threads, usable_cores

    annotate = _model(workspace, stamp)
    total, remaining = (
        sum(piece.stop - piece.start for piece in some) for some in (wanted, missing.values())
    )
    logger.info("Finding the %s in %s tweets", stamp.layer, f"{remaining:,}")
    workers = workspace.settings.annotate.workers or usable_cores()
    # Equal batches, as many for each thread, so that none idles at the end.
    size = math.ceil(total / (workers * math.ceil(total / (workers * _TWEETS_PER_BATCH))))
    # A rerun cuts the same batches and skips the finished ones: a score's last bit depends on its batch.
    batches = partitions.regroup(_tweets(workspace, wanted), size)
    needed = (batch for batch in batches if missing.keys() & pc.unique(batch["piece"]).to_pylist())
    results = _with_progress(in_threads(annotate, needed, workers), remaining)

    with workspace.scratch("annotate") as scratch:
        unwritten = dict(missing)
        for number, group in groupby(_by_piece(results, stamp), itemgetter(0)):
            _, mentions, originals, linked = zip(*group, strict=True)
            if piece := unwritten.pop(number, None):
                span = Span(piece.stop, stamp, sum(originals), sum(linked))
                pieces.write(workspace, piece, pa.concat_tables(mentions), span, scratch)
        # What remains are pieces whose tweets have all been deleted.
        nothing = LAYERS[stamp.layer].table.arrow.empty_table()
        for piece in unwritten.values():
            pieces.write(workspace, piece, nothing, Span(piece.stop, stamp, 0, 0), scratch)


def _model(workspace: Workspace, stamp: Stamp) -> Callable[[pa.Table], pa.Table]:
    from dlocrl.loading import load_annotator, load_tagger

    if stamp.layer == "entities":
        return load_tagger(workspace, stamp.catalog, stamp.model).annotate
    return load_annotator(workspace, stamp.catalog, stamp.model).annotate


def _tweets(workspace: Workspace, wanted: Sequence[Piece]) -> Iterator[pa.Table]:
    for number, piece in enumerate(wanted):
        path = partitions.path_of(workspace, TWEETS, piece.partition)
        for rows in partitions.read(path, piece.start, piece.stop, ["text", "lat", "lon", *_FROM_TWEET]):
            # A retweet's point is not where its text was written.
            point = {name: pc.if_else(rows["is_retweet"], None, rows[name]) for name in ("lat", "lon")}
            kept = {name: rows[name] for name in ("text", *_FROM_TWEET)}
            yield pa.table(kept | point | {"piece": np.full(len(rows), number)})


def _with_progress(
    results: Iterable[tuple[pa.Table, pa.Table]], total: int
) -> Iterator[tuple[pa.Table, pa.Table]]:
    done = 0
    for tweets, found in results:
        done += len(tweets)
        if done % _TWEETS_PER_MESSAGE < len(tweets):
            logger.info("%s of %s tweets", f"{min(done, total):,}", f"{total:,}")
        yield tweets, found


def _by_piece(
    results: Iterable[tuple[pa.Table, pa.Table]], stamp: Stamp
) -> Iterator[tuple[int, pa.Table, int, int]]:
    """For each piece in each batch: its number, mentions, original tweets, and those of them with a link."""
    layer = LAYERS[stamp.layer]
    for tweets, found in results:
        row, piece = found["row"].to_numpy(), tweets["piece"].to_numpy()
        columns = {name: found[name] for name in found.column_names}
        columns |= {name: tweets[name].take(row) for name in _FROM_TWEET}
        columns[layer.source_column] = pa.repeat(stamp.catalog, len(row))
        columns["model_version"] = pa.repeat(stamp.model, len(row))
        mentions = pa.table(columns).select(layer.table.arrow.names).cast(layer.table.arrow)

        is_original = ~tweets["is_retweet"].to_numpy()
        has_link = np.zeros(len(tweets), bool)
        has_link[row[found[layer.link_column].is_valid().to_numpy()]] = True
        for number in np.unique(piece).tolist():
            start, stop = piece.searchsorted([number, number + 1])
            first, end = row.searchsorted([start, stop])
            originals = is_original[start:stop]
            linked = originals & has_link[start:stop]
            yield number, mentions.slice(first, end - first), int(originals.sum()), int(linked.sum())
