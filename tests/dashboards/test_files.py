"""The dashboards' JSON. test_views.py has what they show."""

import json
import re
from itertools import combinations

import pytest

from drift_exporter.tools.catalog import CATALOG
from tests.dashboards.addresses import BOARDS, ROOT
from tests.stack.on_call import shipped_rules

each_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


def rows_and_panels(board):
    return [part for panel in board["panels"] for part in (panel, *panel.get("panels", ()))]


def variables(board):
    return {variable["name"]: variable for variable in board["templating"]["list"]}


# The SDK would have us write the v2 schema, which older Grafanas cannot import.
@pytest.mark.filterwarnings("ignore:.*dashboardv2:DeprecationWarning")
def test_the_committed_json_is_current():
    from scripts.build_dashboards import TARGET, dashboard_files

    committed = {path.name: path.read_text(encoding="utf-8") for path in TARGET.iterdir()}
    assert committed == dashboard_files(), "run: make generate"


@each_board
def test_ids_are_unique_and_panels_do_not_overlap(board):
    panels = rows_and_panels(board)
    assert len({panel["id"] for panel in panels}) == len(panels)

    def cells(x, y, w, h):
        assert x + w <= 24
        return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}

    for first, second in combinations([cells(**panel["gridPos"]) for panel in panels], 2):
        assert not first & second


@each_board
def test_every_panel_explains_itself(board):
    for panel in rows_and_panels(board):
        if panel["type"] != "row":
            assert panel["description"]
            assert panel["fieldConfig"]["defaults"]["noValue"]


@each_board
def test_only_published_metrics_and_declared_variables_are_named(board):
    text = json.dumps(board)
    assert set(re.findall(r"(?<!:)drift_\w+", text)) <= set(CATALOG)
    assert set(re.findall(r"\$\{?([a-z]\w+)", text)) == set(variables(board))


def test_the_recorded_series_that_are_named_have_a_rule():
    named = set(re.findall(r"\w+:drift_\w+:\w+", json.dumps(BOARDS)))
    assert named
    assert named <= {rule.get("record") for rule in shipped_rules()}


def test_the_uids_and_variables_in_released_links_remain():
    released = {
        "drift-fleet": set(),
        "drift-overview": {"monitor", "slo"},
        "drift-quality": {"monitor", "slice"},
        "drift-feature": {"monitor", "feature", "role"},
    }
    assert set(BOARDS) == set(released)
    for uid, names in released.items():
        in_the_address = {
            name for name, variable in variables(BOARDS[uid]).items() if not variable["skipUrlSync"]
        }
        assert in_the_address == names | {"datasource"}


def test_links_from_alerts_name_only_variables_that_exist():
    linked = set(re.findall(r"var-(\w+)", json.dumps(shipped_rules())))
    assert "monitor" in linked
    assert linked <= {name for board in BOARDS.values() for name in variables(board)}


def test_the_fleets_columns_leave_room_for_the_headline_on_a_narrow_screen():
    (table,) = (panel for panel in BOARDS["drift-fleet"]["panels"] if panel["type"] == "table")
    options = [option for override in table["fieldConfig"]["overrides"] for option in override["properties"]]
    fixed = sum(option["value"] for option in options if option["id"] == "custom.width")
    screen, margins, headline = 1140, 34, 300
    assert 0 < fixed <= screen - margins - headline


def test_the_previews_lock_file_names_no_registry():
    packages = json.loads((ROOT / "preview" / "package-lock.json").read_bytes())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []
