"""This module writes a report as JSON."""

import json
from dataclasses import fields
from typing import Any

from drift_exporter.monitor.report import DRAWN_ONLY, Report, WordedFinding

# Readers may count on these, even where the signal that fills one is off.
_LISTS = (
    "windows",
    "features",
    "outputs",
    "targets",
    "left_out",
    "indicators",
    "indicator_slices",
    "objectives",
    "shares",
    "slices",
    "slice_faults",
    "objective_slices",
    "quality",
    "classes",
    "ratings",
    "versions",
    "mutes",
)


def as_json(value: object) -> str:
    """It refuses NaN, which a report never holds and which most readers of JSON would choke on."""
    return json.dumps(value, default=_plain, indent=2, allow_nan=False) + "\n"


def _plain(part: Any) -> dict[str, object]:
    own = {one.name: getattr(part, one.name) for one in fields(part) if one.metadata != DRAWN_ONLY}
    if isinstance(part, Report):
        own["findings"] = list(map(_finding, part.findings))
        own |= {
            "diagnosis": None,
            "agreement": None,
            "confusion": None,
            **dict.fromkeys(_LISTS, ()),
        } | part.facts
        del own["facts"]
        expected = own.pop("expected_agreement", None)
        if "agreement" in part.facts:
            own["agreement"] = part.facts["agreement"] | {"expected": expected}
    return own


def _finding(one: WordedFinding) -> dict[str, str]:
    return {"name": one.name, "subject": one.subject, "tier": one.tier, "sentence": one.words.sentence}
