"""Turning a catalogue's tables into a `Gazetteer`."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dlocrl_models.arrays import Array, distinct, offsets_of, owners, values_of
from dlocrl_models.geo import manhattan_km
from dlocrl_models.names.matching import find_matches
from dlocrl_models.names.search import NameSearch
from dlocrl_models.places.gazetteer.comments import AliasUsage, Comments, row_in
from dlocrl_models.places.gazetteer.localities import localities_by_alias, locality_names
from dlocrl_models.places.gazetteer.tables import (
    COUNTS,
    FOLDER,
    FULL_NAME,
    GROUPS,
    KINDS,
    SOURCES,
    Aliases,
    Gazetteer,
    source_bits,
)
from dlocrl_models.places.world import home_of
from dlocrl_models.text.hash_index import build_index, sieve_of
from dlocrl_models.text.tokens import key_hashes, tokenise

TABLES = ("pois", "poi_aliases", "poi_tips", "localities")
_READ_OF = {"poi_aliases": ["alias", "poi_id", "source"]}
# How much of a venue's popularity counts toward an alias, by where the alias came from.
_SOURCE_TRUST = np.array([{"acronym": 0.1, "partial": 0.15, "comment": 0.1}.get(s, 1.0) for s in SOURCES])
_SOURCE_GROUPS = (
    source_bits("name", "list"),
    source_bits("variant"),
    source_bits("handle"),
    source_bits("code"),
    source_bits("acronym"),
    source_bits("partial"),
    source_bits("comment"),
)
_OWN_COMMENT_WEIGHT = 20
_FEWEST_AUTHORS = 3
# An ordinary listed venue weighs as much as this many visitors.
_VISITORS_PER_PROMINENCE = 2
_CLOSED_SHARE = 0.1
_MOST_NAMESAKES_CARRIED = 20
_CARRIED_WITHIN_KM = np.array([{"venue": 0.5}.get(kind, 2.0) for kind in KINDS])


def compile_gazetteer(catalog_dir: Path) -> None:
    gazetteer = build_gazetteer(
        *(pq.read_table(catalog_dir / f"{name}.parquet", columns=_READ_OF.get(name)) for name in TABLES)
    )
    # Unlinked, not overwritten: another process may have the old arrays mapped.
    shutil.rmtree(catalog_dir / FOLDER, ignore_errors=True)
    gazetteer.save(catalog_dir)


def build_gazetteer(pois: pa.Table, alias_rows: pa.Table, tips: pa.Table, localities: pa.Table) -> Gazetteer:
    lat, lon = (np.asarray(pois[name].to_numpy(), np.float64) for name in ("lat", "lon"))
    home = home_of(lat, lon)
    larger = locality_names(localities, home)
    row_hashes = key_hashes(alias_rows["alias"])
    # The city's own name is part of many venues' names, and means none of them.
    is_kept = ~np.isin(row_hashes, key_hashes(home.names))
    alias_rows = alias_rows.filter(is_kept)
    names = pa.chunked_array([*alias_rows["alias"].chunks, *larger["name"].chunks], pa.string())
    hashes, alias_of_name = np.unique(
        np.concatenate([row_hashes[is_kept], key_hashes(larger["name"])]), return_inverse=True
    )
    alias_of_row, alias_of_locality = np.split(alias_of_name, [len(alias_rows)])
    poi_of_row, source = (
        row_in(alias_rows["poi_id"], pois["poi_id"]),
        row_in(alias_rows["source"], pa.array(SOURCES)),
    )

    pairs, candidate = np.unique(alias_of_row * len(pois) + poi_of_row, return_inverse=True)
    alias, poi = np.divmod(pairs, max(len(pois), 1))
    sources, trust = np.zeros(len(pairs), np.uint8), np.zeros(len(pairs))
    np.bitwise_or.at(sources, candidate, (1 << source).astype(np.uint8))
    np.maximum.at(trust, candidate, _SOURCE_TRUST[source])
    word_count = np.zeros(len(hashes), np.int32)
    np.maximum.at(word_count, alias_of_name, pc.count_substring_regex(names, r"[\p{L}\p{N}]+").to_numpy())
    offsets = offsets_of(np.bincount(alias, minlength=len(hashes)))
    unranked = Aliases(
        build_index(hashes), word_count, offsets, poi, sources, trust, trust, lat[poi], lon[poi]
    )

    comments = Comments.read(tips, pois, unranked)
    is_own = comments.is_whole & (comments.own_candidate >= 0)
    own_authors = comments.distinct_authors(comments.own_candidate, is_own, len(pairs))
    profiles = _profiles(pois, *comments.tip_words(len(pois)), unranked)
    # People who used an alias at a venue say more about what it means than the venue's visitors do.
    weight = (trust * profiles["popularity"].to_numpy()[poi] + _OWN_COMMENT_WEIGHT * own_authors).astype(
        np.float32
    )
    order = np.lexsort((-weight, alias))
    aliases = unranked._replace(
        poi=poi[order].astype(np.int32),
        sources=sources[order],
        weight=weight[order],
        own_authors=own_authors[order],
        lat=lat[poi[order]],
        lon=lon[poi[order]],
    )

    is_searched = np.isin(source, [SOURCES.index(name) for name in ("name", "list", "handle")])
    searched, first_row = np.unique(alias_of_row[is_searched], return_index=True)
    by_weight = np.argsort(-aliases.weight[offsets[searched]], kind="stable")
    search = NameSearch.build(names.take(np.flatnonzero(is_searched)[first_row[by_weight]]).to_pylist())
    return Gazetteer(
        profiles,
        aliases,
        localities_by_alias(larger, alias_of_locality, len(hashes)),
        _alias_features(aliases, comments.alias_usage(aliases, lat, lon), profiles),
        comments.word_usage(pc.unique(pois["name"])),
        search,
        searched[by_weight],
    )


def _profiles(pois: pa.Table, tip_words: pa.Array, tip_weights: pa.Array, aliases: Aliases) -> pa.Table:
    chain = row_in(pois["chain"], pc.unique(pois["chain"]).drop_null())
    kind = np.maximum(row_in(pois["kind"], pa.array(KINDS)), 0).astype(np.int8)
    prominence = pois["prominence"].to_numpy() * np.sqrt(1 + _carriers(pois, kind, aliases))
    popularity = pois["visitor_count"].to_numpy() + _VISITORS_PER_PROMINENCE * prominence
    kept = ("poi_id", "name", "category", "address", "locality", "chain", "lat", "lon", *COUNTS)
    return pa.table(
        {name: pois[name] for name in kept}
        | {
            "kind": kind,
            "group": row_in(pois["category_group"], pa.array(GROUPS)).astype(np.int8),
            "prominence": prominence,
            "popularity": popularity * np.where(pois["is_closed"].to_numpy(), _CLOSED_SHARE, 1),
            "chain_size": np.where(chain < 0, 1, np.bincount(chain + 1)[chain + 1]),
            "tip_words": tip_words,
            "tip_weights": tip_weights,
        }
    )


def _carriers(pois: pa.Table, kind: Array, aliases: Aliases) -> Array:
    """For each profile, how many neighbours carry its name, as shops do their mall's.

    A name that is carried all over the city is an ordinary word, and counts for less.
    """
    matches = find_matches(tokenise(pois["name"]), aliases.hash_index, sieve_of(aliases.hash_index))
    namesakes = np.diff(aliases.offsets)[matches.alias]
    chosen = np.flatnonzero(namesakes <= _MOST_NAMESAKES_CARRIED)
    carrier = np.repeat(owners(matches.offsets)[chosen], namesakes[chosen])
    row = values_of(aliases.offsets, matches.alias[chosen])
    is_named = (aliases.sources[row] & (FULL_NAME | source_bits("code")) > 0) & (aliases.poi[row] != carrier)
    host, carrier = np.divmod(distinct((aliases.poi[row] * len(pois) + carrier)[is_named]), len(pois))
    lat, lon = (np.asarray(pois[name].to_numpy(), np.float64) for name in ("lat", "lon"))
    is_near = manhattan_km(lat[host], lon[host], lat[carrier], lon[carrier]) < _CARRIED_WITHIN_KM[kind[host]]
    near, anywhere = (np.bincount(host, weights, len(pois)) for weights in (is_near, None))
    return np.asarray(near * near / np.maximum(anywhere, 1))


def _alias_features(aliases: Aliases, usage: AliasUsage, profiles: pa.Table) -> Array:
    count, alias = len(aliases.word_count), owners(aliases.offsets)
    total = np.bincount(alias, aliases.weight, count) + 1e-6

    def largest(values: Array) -> Array:
        result = np.zeros(count)
        np.maximum.at(result, alias, values)
        return result

    def share(chosen: Array) -> Array:
        return np.asarray(np.bincount(alias, aliases.weight * chosen, count) / total)

    popularity = np.log(profiles["popularity"].to_numpy()[aliases.poi] + 1) / 5
    kind = profiles["kind"].to_numpy()[aliases.poi]
    # The training comments are among those counted, and one or two of them would give their own answer away.
    is_used = usage.authors >= _FEWEST_AUTHORS
    rates = (usage.at_own_venue, usage.near_own_venue, usage.capitalised, usage.after_cue)
    features = {
        "popularity_by_source": (largest(popularity * (aliases.sources & g > 0)) for g in _SOURCE_GROUPS),
        "candidates": [np.log1p(np.diff(aliases.offsets)) / 3],
        "namesakes": [np.log1p(np.bincount(alias, aliases.sources & FULL_NAME > 0, count)) / 3],
        "top_share": [largest(aliases.weight) / total],
        "share_by_kind": (share(kind == KINDS.index(name)) for name in ("area", "street")),
        "chain_share": [share(profiles["chain_size"].to_numpy()[aliases.poi] > 1)],
        "comment_authors": [
            is_used * np.log1p(usage.authors) / 4,
            is_used * np.log1p(usage.at_own_venue) / 3,
        ],
        "comment_rates": (is_used * rate / (usage.authors + 1) for rate in rates),
    }
    # One column at a time, since a large list has millions of aliases.
    return np.stack([column.astype(np.float16) for block in features.values() for column in block], axis=1)
