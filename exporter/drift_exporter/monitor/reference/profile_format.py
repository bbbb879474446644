"""A reference is stored as plain JSON values. A change here needs a new format version.

What a later format added is written only where there is some, so an older profile keeps its hash.
"""

import hashlib
import json
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from drift_exporter.monitor.reference.content import Binning, Bins, Json, Reference
from drift_exporter.monitor.windows import Grouped
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Edge
from drift_exporter.stats.numeric_bins import NumericBins

# Every profile has had these keys, and its hash covers them even where they are empty.
_ALWAYS_WRITTEN: dict[tuple[str, ...], Any] = {("bins", "score"): None, ("embeddings",): {}}


def _edges_to_json(edges: tuple[Edge, ...]) -> list[str]:
    return [f"{'>' if edge.above else '>='} {edge.value!r}" for edge in edges]


def _edges_from_json(edges: list[str]) -> tuple[Edge, ...]:
    return tuple(Edge(float(value), sign == ">") for sign, value in map(str.split, edges))


def bins_to_json(bins: Bins) -> Json:
    if isinstance(bins, CategoricalBins):
        rare = {"buckets": bins.buckets, "rare_shares": sorted(bins.rare_shares.items())}
        return {"values": bins.values, "known": bins.known, "novelty": bins.novelty} | (
            rare if bins.buckets else {}
        )
    return {"coarse": _edges_to_json(bins.coarse), "edges": _edges_to_json(bins.edges), "spread": bins.spread}


def numeric_from_json(bins: Json) -> NumericBins:
    return NumericBins(_edges_from_json(bins["edges"]), _edges_from_json(bins["coarse"]), bins["spread"])


def _bins_from_json(bins: Json) -> Bins:
    if "values" in bins:
        known = None if bins["known"] is None else tuple(bins["known"])
        return CategoricalBins(
            tuple(bins["values"]),
            known,
            bins["novelty"],
            bins.get("buckets", 0),
            dict(bins.get("rare_shares", ())),
        )
    return numeric_from_json(bins)


def counts_to_json(counts: Counts, *, sums: bool) -> Json:
    written: Json = {"shape": counts.rows.shape, "rows": counts.rows.astype(np.int64).ravel().tolist()}
    if sums and not np.array_equal(counts.rows, counts.squares):
        written |= {"weight": counts.weight.ravel().tolist(), "squares": counts.squares.ravel().tolist()}
    if sums and counts.total.any():
        written["total"] = counts.total.ravel().tolist()
    return written


def counts_from_json(counts: Json) -> Counts:
    rows = counts["rows"]
    unstated = {"rows": rows, "weight": rows, "squares": rows, "total": [0] * len(rows)}
    channels = [counts.get(name, default) for name, default in unstated.items()]
    return Counts(np.array(channels, dtype=np.float64).reshape(len(channels), *counts["shape"]))


def _each(convert: Any, mapping: Mapping[str, Any], **options: Any) -> Json:
    return {key: convert(value, **options) for key, value in mapping.items()}


def reference_to_json(reference: Reference, *, sums: bool = True) -> Json:
    """Without `sums`, all is exact. Sums of floats vary with the order that a database adds them in."""
    binning = reference.binning
    written: Json = {
        "origin": reference.origin,
        "rows": reference.rows,
        "limits": dict(reference.limits),
        "longest_gaps": dict(reference.longest_gaps),
        "maturity": reference.maturity,
        "bins": {
            "columns": _each(bins_to_json, binning.columns),
            "targets": _each(bins_to_json, binning.targets),
            "residuals": _each(bins_to_json, binning.residuals),
            "classes": dict(binning.classes),
        },
        "predictions": _each(counts_to_json, reference.predictions, sums=sums),
        "reviews": _each(counts_to_json, reference.reviews, sums=sums),
        "slices": {
            name: {"values": named.names, **counts_to_json(named.counts, sums=sums)}
            for name, named in reference.slices.items()
        },
    }
    of_addons = {part.path: part.write(held, not sums) for part, held in binning.parts.items()}
    stated = {path: stored for path, stored in of_addons.items() if stored}
    for (*outer, key), stored in (_ALWAYS_WRITTEN | stated).items():
        reduce(getitem, outer, written)[key] = stored
    return written


def reference_from_json(stored: Json) -> Reference:
    bins = stored["bins"]
    binning = Binning(
        columns=_each(_bins_from_json, bins["columns"]),
        targets=_each(_bins_from_json, bins["targets"]),
        residuals=_each(numeric_from_json, bins["residuals"]),
        classes=_each(tuple, bins["classes"]),
        profile=stored,
    )
    return Reference(
        binning,
        origin=stored["origin"],
        rows=stored["rows"],
        predictions=_each(counts_from_json, stored["predictions"]),
        reviews=_each(counts_from_json, stored["reviews"]),
        slices={
            name: Grouped(tuple(named["values"]), counts_from_json(named))
            for name, named in stored["slices"].items()
        },
        maturity=stored["maturity"],
        longest_gaps=stored["longest_gaps"],
        limits=stored["limits"],
        stored_hash=stored["hash"],
    )


def digest_of(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def reference_hash(reference: Reference) -> str:
    return reference.stored_hash or digest_of(reference_to_json(reference, sums=False))
