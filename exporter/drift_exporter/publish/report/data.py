"""A report as JSON."""

import json
from dataclasses import fields
from typing import Any


def as_json(value: object) -> str:
    """Refuses NaN, which the model never holds and which most readers of JSON would choke on."""
    return json.dumps(value, default=_plain, indent=2, allow_nan=False) + "\n"


def _plain(part: Any) -> dict[str, object]:
    return {one.name: getattr(part, one.name) for one in fields(part) if not one.metadata.get("drawn_only")}
