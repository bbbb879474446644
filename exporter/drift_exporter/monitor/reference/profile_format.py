"""A reference is stored as plain JSON values. A change here needs a new format version.

What a later format added is written only where there is some, so an older profile keeps its hash.
"""

import base64
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from drift_exporter.monitor.reference.content import Binning, Bins, Reference
from drift_exporter.monitor.windows import Grouped
from drift_exporter.stats.categorical_bins import CategoricalBins
from drift_exporter.stats.counts import Counts, Edge, Floats
from drift_exporter.stats.embedding import EmbeddingReference
from drift_exporter.stats.numeric_bins import NumericBins
from drift_exporter.stats.vocabulary import Vocabulary

Json = dict[str, Any]


def _edges_to_json(edges: tuple[Edge, ...]) -> list[str]:
    return [f"{'>' if edge.above else '>='} {edge.value!r}" for edge in edges]


def _edges_from_json(edges: list[str]) -> tuple[Edge, ...]:
    return tuple(Edge(float(value), sign == ">") for sign, value in map(str.split, edges))


def _bins_to_json(bins: Bins) -> Json:
    if isinstance(bins, CategoricalBins):
        rare = {"buckets": bins.buckets, "rare_shares": sorted(bins.rare_shares.items())}
        return {"values": bins.values, "known": bins.known, "novelty": bins.novelty} | (
            rare if bins.buckets else {}
        )
    return {"coarse": _edges_to_json(bins.coarse), "edges": _edges_to_json(bins.edges), "spread": bins.spread}


def _numeric_from_json(bins: Json) -> NumericBins:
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
    return _numeric_from_json(bins)


def _counts_to_json(counts: Counts, *, sums: bool) -> Json:
    written: Json = {"shape": counts.rows.shape, "rows": counts.rows.astype(np.int64).ravel().tolist()}
    if sums and not np.array_equal(counts.rows, counts.squares):
        written |= {"weight": counts.weight.ravel().tolist(), "squares": counts.squares.ravel().tolist()}
    if sums and counts.total.any():
        written["total"] = counts.total.ravel().tolist()
    return written


def _counts_from_json(counts: Json) -> Counts:
    rows = counts["rows"]
    unstated = {"rows": rows, "weight": rows, "squares": rows, "total": [0] * len(rows)}
    channels = [counts.get(name, default) for name, default in unstated.items()]
    return Counts(np.array(channels, dtype=np.float64).reshape(len(channels), *counts["shape"]))


def _vocabulary_to_json(vocabulary: Vocabulary, *, sums: bool) -> Json:
    written: Json = {"clumping": vocabulary.clumping}
    if not vocabulary.has_only_first_words:
        written |= {"texts": vocabulary.texts, "most_words": vocabulary.most_words}
    return written | _counts_to_json(vocabulary.buckets, sums=sums)


def _array_to_json(array: Floats) -> Json:
    return {
        "shape": np.shape(array),
        "float64": base64.b64encode(np.asarray(array, "<f8").tobytes()).decode(),
    }


def _array_from_json(array: Json) -> Floats:
    return np.frombuffer(base64.b64decode(array["float64"]), "<f8").reshape(array["shape"])


def _each(convert: Any, mapping: Mapping[str, Any], **options: Any) -> Json:
    return {key: convert(value, **options) for key, value in mapping.items()}


def reference_to_json(reference: Reference, *, sums: bool = True) -> Json:
    """Without `sums`, all is exact. Sums of floats vary with the order that a database adds them in."""
    binning = reference.binning
    vocabularies = _each(_vocabulary_to_json, reference.vocabularies, sums=sums)
    return {
        "origin": reference.origin,
        "rows": reference.rows,
        "limits": dict(reference.limits),
        "longest_gaps": dict(reference.longest_gaps),
        "maturity": reference.maturity,
        "bins": {
            "columns": _each(_bins_to_json, binning.columns),
            "score": binning.score and _bins_to_json(binning.score),
            "targets": _each(_bins_to_json, binning.targets),
            "residuals": _each(_bins_to_json, binning.residuals),
            "classes": dict(binning.classes),
        }
        | ({"pairs": binning.pairs} if binning.pairs else {})
        | ({"error_model": binning.error_model.split("\n")} if binning.error_model and sums else {}),
        "predictions": _each(_counts_to_json, reference.predictions, sums=sums),
        "reviews": _each(_counts_to_json, reference.reviews, sums=sums),
        "slices": {
            name: {"values": named.names, **_counts_to_json(named.counts, sums=sums)}
            for name, named in reference.slices.items()
        },
        "embeddings": {
            name: {part.name: _array_to_json(getattr(fitted, part.name)) for part in fields(fitted) if sums}
            for name, fitted in binning.embeddings.items()
        },
    } | ({"vocabularies": vocabularies} if vocabularies else {})


def reference_from_json(stored: Json) -> Reference:
    bins = stored["bins"]
    binning = Binning(
        _each(_bins_from_json, bins["columns"]),
        {
            name: EmbeddingReference(**_each(_array_from_json, parts))
            for name, parts in stored["embeddings"].items()
        },
        bins["score"] and _numeric_from_json(bins["score"]),
        [(one, other) for one, other in bins.get("pairs", ())],
        "\n".join(bins.get("error_model", ())) or None,
        _each(_bins_from_json, bins["targets"]),
        _each(_numeric_from_json, bins["residuals"]),
        _each(tuple, bins["classes"]),
    )
    return Reference(
        binning,
        stored["origin"],
        stored["rows"],
        _each(_counts_from_json, stored["predictions"]),
        _each(_counts_from_json, stored["reviews"]),
        {
            name: Grouped(tuple(named["values"]), _counts_from_json(named))
            for name, named in stored["slices"].items()
        },
        {
            name: Vocabulary(_counts_from_json(one), one["clumping"], one.get("texts"), one.get("most_words"))
            for name, one in stored.get("vocabularies", {}).items()
        },
        stored["maturity"],
        stored["longest_gaps"],
        stored["limits"],
    )
