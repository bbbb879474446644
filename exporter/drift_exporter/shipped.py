"""The rules, routes, dashboards and the demo's config lie at a checkout's root, and inside a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
STACK = _PACKAGE / "stack" if (_PACKAGE / "stack").is_dir() else _PACKAGE.parents[1]
