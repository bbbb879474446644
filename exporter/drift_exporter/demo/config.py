"""The demo's drift.yml, fitted to one run."""

import json
from importlib.resources import files

from drift_exporter.demo.story import WINDOW

URL_VARIABLE = "DATABASE_URL"
_STEP = 2


def config_text(speed: float = 1, url: str | None = None) -> str:
    """Edited as text, so that the comments stay. Without `url`, the config reads it from the environment."""
    text = files("drift_exporter.demo").joinpath("drift.yml").read_text(encoding="utf-8")
    if url is not None:
        text = text.replace(f"${{{URL_VARIABLE}}}", json.dumps(url, ensure_ascii=False))
    if speed != 1:
        step = max(1, round(_STEP / speed))
        window = step * round(WINDOW / speed / step)
        text = text.replace(f"window: {WINDOW}s", f"window: {window}s\n    step: {step}s")
        text = text.replace(f"refresh: {_STEP}s", f"refresh: {step}s")
    return text
