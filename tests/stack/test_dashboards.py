"""The dashboards' JSON. Their queries run in test_chain.py, which has the data."""

import json
import re
from itertools import combinations

import pytest

from drift_exporter.tools.catalog import CATALOG
from tests.stack.dashboard_queries import BOARDS, panels, variables
from tests.stack.on_call import shipped_rules

each_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


# The SDK would have us write the v2 schema, which older Grafanas cannot import.
@pytest.mark.filterwarnings("ignore:.*dashboardv2:DeprecationWarning")
def test_the_committed_json_is_current():
    from scripts.build_dashboards import TARGET, dashboard_files

    committed = {path.name: path.read_text(encoding="utf-8") for path in TARGET.iterdir()}
    assert committed == dashboard_files(), "run: make generate"


@each_board
def test_ids_are_unique_and_panels_do_not_overlap(board):
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])

    def cells(x, y, w, h):
        assert x + w <= 24
        return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}

    for one, other in combinations([cells(**panel["gridPos"]) for panel in board["panels"]], 2):
        assert not one & other


@each_board
def test_every_panel_explains_itself(board):
    for panel in panels(board):
        defaults = panel["fieldConfig"]["defaults"]
        assert all([panel["title"], panel["description"], defaults["unit"], defaults["noValue"]])
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])
        legends = [target.get("legendFormat") for target in panel["targets"]]
        for override in panel["fieldConfig"]["overrides"]:
            assert all(
                p["value"] in legends for p in override["properties"] if p["id"] == "custom.fillBelowTo"
            )


@each_board
def test_only_published_metrics_and_declared_variables_are_named(board):
    text = json.dumps(board)
    assert set(re.findall(r"(?<!:)drift_\w+", text)) <= set(CATALOG)
    assert set(re.findall(r"\$\{?([a-z]\w+)", text)) == set(variables(board))


def test_links_from_panels_and_alerts_resolve():
    text = json.dumps(list(BOARDS.values())) + json.dumps(shipped_rules())
    assert set(re.findall(r"/d/(drift-\w+)", text)) == set(BOARDS) - {"drift-fleet", "drift-quality"}
    for uid, query in re.findall(r"/d/(drift-\w+)\?([^\"]*)", text):
        assert set(re.findall(r"var-(\w+)", query)) <= set(variables(BOARDS[uid]))
