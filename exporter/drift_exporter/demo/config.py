"""The demo's drift.yml is fitted to each run."""

import json
from importlib.resources import files

from drift_exporter.demo.story import WINDOW

URL_VARIABLE = "DATABASE_URL"
_STEP = 2


def config_text(speed: float = 1, url: str | None = None) -> str:
    """The file is edited as text, to keep its comments. Without `url`, it takes one from the environment."""
    text = files("drift_exporter.demo").joinpath("drift.yml").read_text(encoding="utf-8")
    if url is not None:
        text = text.replace(f"${{{URL_VARIABLE}}}", json.dumps(url, ensure_ascii=False))
    if speed != 1:
        step = max(1, round(_STEP / speed))
        window = step * round(WINDOW / speed / step)
        text = text.replace(f"window: {WINDOW}s", f"window: {window}s\n    step: {step}s")
        text = text.replace(f"refresh: {_STEP}s", f"refresh: {step}s")
    return text
