"""How a profile stores each embedding's summary."""

import base64
from dataclasses import fields

import numpy as np

from drift_exporter.addons.embeddings.statistic import EmbeddingReference
from drift_exporter.monitor.reference.content import Json, Part
from drift_exporter.stats.counts import Floats


def _array_to_json(array: Floats) -> Json:
    return {
        "shape": np.shape(array),
        "float64": base64.b64encode(np.asarray(array, "<f8").tobytes()).decode(),
    }


def _array_from_json(array: Json) -> Floats:
    return np.frombuffer(base64.b64decode(array["float64"]), "<f8").reshape(array["shape"])


def _write(fitted: dict[str, EmbeddingReference], only_exact: bool) -> Json:
    if only_exact:
        return {name: {} for name in fitted}
    return {
        name: {part.name: _array_to_json(getattr(summary, part.name)) for part in fields(summary)}
        for name, summary in fitted.items()
    }


def _read(stored: Json) -> dict[str, EmbeddingReference]:
    return {
        name: EmbeddingReference(**{key: _array_from_json(array) for key, array in arrays.items()})
        for name, arrays in stored.items()
    }


EMBEDDINGS = Part(("embeddings",), _write, _read)
