"""The shipped dashboards, and how the preview is asked for an address of one."""

import json
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.dashboards.history import SCRAPE_INTERVAL
from tests.dashboards.simulated import END, START

ROOT = Path(__file__).parents[2]
BUNDLES = ROOT / "preview" / "build"
_SHIPPED = (json.loads(path.read_bytes()) for path in sorted((ROOT / "grafana" / "dashboards").iterdir()))
BOARDS = {board["uid"]: board for board in _SHIPPED}


def address(board, **variables):
    """Return the address of a dashboard, as a message's link has it."""
    return f"/d/drift-{board}?" + urlencode({f"var-{name}": value for name, value in variables.items()})


def request(prometheus, url, *, opens_rows):
    """Return what the preview takes. The time range is the situations' day, unless the address has one."""
    parts = urlsplit(url)
    query = {"from": START * 1000, "to": END * 1000} | dict(parse_qsl(parts.query))
    return {
        "dashboard": BOARDS[parts.path.removeprefix("/d/")],
        "query": urlencode(query),
        "address": prometheus.url,
        "scrapeInterval": SCRAPE_INTERVAL,
        "opensRows": opens_rows,
    }
