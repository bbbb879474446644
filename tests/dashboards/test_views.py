"""What each panel shows in each situation, from real monitors through a real Prometheus."""

import json
import re

import pytest

from tests.dashboards.addresses import BOARDS, BUNDLES, address
from tests.dashboards.history import prometheus_of_the_day
from tests.dashboards.simulated import AWKWARD, EDITED, END, RELEASED
from tests.dashboards.situations import CAUSE, EXPORTER_URL, LOST
from tests.dashboards.views import viewer
from tests.stack.processes import require
from tests.watching import DAY, HOUR, Metrics

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dashboards")]

HEALTHY = ("classifier", "regression", "assistant", "unlabelled")
SEEING = (*HEALTHY, "breach")
# So many cells of the grid fit under Grafana's header, in a window that is 800 pixels high.
FIRST_SCREEN = 17
PSI = "Drift of each column (PSI)"
BUDGET = "Error budget left, over 28 days"

each_board = pytest.mark.parametrize("board", ["overview", "quality", "feature"])


@pytest.fixture(scope="module")
def node():
    program = require("node", "micromamba install nodejs")
    if not (BUNDLES / "text.cjs").exists():
        pytest.skip("the preview is not built; get it with: make preview/build/text.cjs")
    return program


@pytest.fixture(scope="module")
def day(node):
    with prometheus_of_the_day() as prometheus_and_situations:
        yield prometheus_and_situations


@pytest.fixture(scope="module")
def view(node, day):
    prometheus, _ = day
    with viewer(node, BUNDLES / "text.cjs", prometheus) as view:
        yield view


@pytest.fixture(scope="module")
def published(day):
    """Return what a monitor published when it last could."""
    _, situations = day
    return lambda monitor: Metrics.of(situations[monitor].refreshed.snapshot)


def label(metrics, metric, name, **labels):
    (sample,) = metrics.matching(metric, **labels)
    return sample.labels[name]


def number(text):
    """Return the number that a text such as 85.3% or 1.20 K stands for."""
    digits, suffix = re.fullmatch(r"(-?[\d.,]+) ?(\D*)", text).groups()
    return float(digits.replace(",", "")) * {"": 1, "%": 0.01, "K": 1000, "s": 1, "ms": 0.001}[suffix]


def near(value):
    return pytest.approx(value, rel=0.01, abs=0.0006)


def words_of(view):
    """Return all that a reader sees without pointing at anything."""
    panels = [[panel["title"], panel["contents"], panel.get("empty")] for panel in view.panels]
    return json.dumps([view.headings, panels])


@each_board
@pytest.mark.parametrize("monitor", SEEING)
def test_no_panel_is_empty_or_speaks_of_blindness(view, board, monitor):
    shown = view(address(board, monitor=monitor))
    empty = {panel["heading"] or panel["title"] for panel in shown.panels if "empty" in panel}
    has_no_objective = (board, monitor) == ("overview", "unlabelled")
    assert empty == ({"Each window of the objective"} if has_no_objective else set())
    assert "blind" not in words_of(shown).lower()


@each_board
@pytest.mark.parametrize("monitor", [*SEEING, "outage"])
def test_titles_and_numbers_can_be_read(view, board, monitor):
    shown = view(address(board, monitor=monitor))
    for title in [*shown.titles, *shown.headings]:
        assert title == title.strip()
        assert title != "All"
    assert not re.search(r"\$\{|\de-\d|\.\d{8}|NaN", words_of(shown))
    for panel in shown.panels:
        if panel["type"] == "timeseries":
            names = [line["name"] for line in panel["contents"]]
            assert all(names)
            assert len(set(names)) == len(names)


FIRST_SCREENS = {
    "classifier": ("Agreement", {BUDGET, "ROC AUC", "Recall of urgent"}),
    "regression": ("MAE", {"Agreement", "RMSE"}),
    "assistant": ("Mean of judge", {"Share of refused"}),
    "unlabelled": ("Predictions in the window", {"Age of the newest prediction"}),
    "breach": ("Agreement", {"Share of needs_human", "Share of no_answer", BUDGET}),
    "outage": ("Agreement", {"Share of needs_human", "Share of no_answer", BUDGET}),
}


@pytest.mark.parametrize("monitor", FIRST_SCREENS)
def test_the_overviews_first_screen_has_the_verdict_the_objective_the_drift_and_the_shares(view, monitor):
    shown = view(address("overview", monitor=monitor), opens_rows=False)
    seen = [panel["title"] for panel in shown.panels if panel["box"]["y"] + panel["box"]["h"] <= FIRST_SCREEN]
    lead, tiles = FIRST_SCREENS[monitor]
    assert seen[:4] == ["Verdict", "", lead, PSI]
    assert set(seen[4:]) >= tiles
    assert len(set(shown.titles)) == len(shown.titles) <= 14


def test_tiles_wrap_after_four_and_stop_at_eight_and_quality_has_them_all(view):
    shown = view(address("overview", monitor="many_shares"), opens_rows=False)
    tiles = [(panel["box"]["x"], panel["box"]["y"], panel["box"]["w"]) for panel in shown.panels[4:]]
    assert tiles == [(x, y, 6) for y in (11, 17) for x in (0, 6, 12, 18)]
    headings = view(address("quality", monitor="many_shares")).headings
    assert sum(heading.startswith("Share of") for heading in headings) == 12


@pytest.mark.parametrize("monitor", HEALTHY)
def test_a_healthy_monitor_is_green(view, published, monitor):
    shown = view(address("overview", monitor=monitor))
    assert shown.stat("Verdict") == ("OK", "green")
    headline = label(published(monitor), "status_info", "headline")
    banner = shown.banner
    assert ("has no labels" in banner.pop("Note", "")) == (monitor == "unlabelled")
    assert banner == {"Headline": headline, "Do first": "Nothing."}
    assert shown.rows("Findings") == [{"Finding": "None"}]
    assert shown.rows("Muted") == [{"Name": "None", "Until": "–"}]


@pytest.mark.parametrize("monitor", SEEING)
def test_every_indicator_has_the_exporters_numbers_in_its_own_unit(view, published, monitor):
    shown = view(address("quality", monitor=monitor))
    metrics = published(monitor)
    indicators = [sample.labels for sample in metrics.matching("indicator_info")]
    titles = [indicator["title"] for indicator in indicators] or ["Predictions in the window"]
    assert sorted(shown.headings[:-1]) == sorted(titles)
    for indicator in indicators:
        (row,) = (row for row in shown.rows("Now", indicator["title"]) if row["Rows"] == "All rows")
        assert shown.lines("Over time", indicator["title"])["all rows"] == row["Measured"]
        assert row["Measured"].endswith("%") == (indicator["unit"] == "ratio")
        place = ("indicator", indicator["indicator"]), ("monitor", monitor), ("window", "main")
        for column, metric in (("Measured", ""), ("At least", "lower_"), ("At most", "upper_")):
            assert number(row[column]) == near(metrics.by_key[f"drift_indicator_{metric}value", *place])


EXPLANATIONS = {
    "classifier": {"Recall by class", "ROC AUC by class"},
    "regression": {"MAE, against what the inputs predict"},
    "assistant": {"Mean outputs, one version to another"},
    "unlabelled": set(),
    "breach": {"Recall by class", "Agreement by field"},
}


@pytest.mark.parametrize("monitor", EXPLANATIONS)
def test_a_monitor_has_only_the_explanations_that_apply_to_it(view, monitor):
    titles = set(view(address("quality", monitor=monitor)).titles)
    assert titles & set().union(*EXPLANATIONS.values()) == EXPLANATIONS[monitor]


@pytest.mark.parametrize("monitor", SEEING)
def test_each_columns_psi_is_in_sight_and_its_p_value_one_click_away(view, published, monitor):
    shown = view(address("overview", monitor=monitor))
    metrics = published(monitor)
    lines = shown.lines(PSI)
    rows = {(row["Column"], row["Role"]): row for row in shown.rows("Columns")}
    assert metrics.matching("psi")
    for sample in metrics.matching("psi"):
        feature, role = sample.labels["feature"], sample.labels["role"]
        if role != "target":
            assert lines[feature if role == "input" else f"{feature} ({role})"] == f"{sample.value:.2f}"
        p_value = metrics("p_value", feature=feature, role=role, test="chi2")
        assert rows[feature, role]["p-value"] == (f"{p_value:.4f}" if p_value > 0.0001 else "≤ 0.0001")


def test_a_monitor_with_no_inputs_or_outputs_shows_the_drift_of_its_targets(view):
    shown = view(address("overview", monitor="one_tenant"), opens_rows=False)
    assert {"team (target)", "needs_human (target)"} <= set(shown.lines(PSI))


def test_a_breach_shows_its_first_step_and_the_bounds_that_decided_it(view, published):
    shown = view(address("overview", monitor="breach", slo="agreement"))
    metrics = published("breach")
    assert shown.stat("Verdict") == ("Page", "red")
    assert shown.banner == {
        "Headline": label(metrics, "status_info", "headline"),
        "Do first": label(metrics, "finding_info", "action", finding="SLOBreach"),
    }
    lines = shown.lines("Agreement")
    assert lines["objective"] == "90%"
    assert number(lines["lower bound"]) < number(lines["measured"]) < number(lines["upper bound"]) < 0.9
    assert number(lines["measured"]) == near(metrics("agreement_ratio", window="main"))
    assert shown.lines("Fast window")["limit"] == "80%"
    budget = metrics("slo_budget_remaining_ratio", slo="agreement")
    assert number(shown.lines(BUDGET)["agreement"]) == near(budget)
    assert shown.rows("Findings")[0]["Alert"] == "SLOBreach"
    muted = {"Name": "channel", "Kind": "column", "Reason": "a launch", "Until": "2026-04-01 00:00:00"}
    assert shown.rows("Muted") == [muted]


@pytest.mark.parametrize("board", ["overview", "quality"])
def test_a_page_keeps_its_color_its_advice_and_its_panels_through_an_outage(view, published, board):
    shown = view(address(board, monitor="outage"))
    metrics = published("outage")
    assert shown.stat("Verdict") == ("Page, now blind", "red")
    assert shown.banner == {
        "Headline": f"Last known: {label(metrics, 'status_info', 'headline')}",
        "Do first": label(metrics, "finding_info", "action", finding="SLOBreach"),
        "Fault": CAUSE,
    }
    seeing = view(address(board, monitor="breach"))
    assert sorted(shown.titles + shown.headings) == sorted(seeing.titles + seeing.headings)


def test_an_outage_passes_off_no_old_number_as_current(view):
    shown = view(address("overview", monitor="outage"))
    assert set(shown.lines("Agreement").values()) == set(shown.lines(PSI).values()) == {"–"}
    assert shown.rows("Findings")[0]["Finding"] == "the model is wrong too often"
    assert shown.rows("Muted")[0]["Name"] == "Unknown while the exporter is blind"
    feature = view(address("feature", monitor="outage", feature="language"))
    assert feature.stat("Drift") == ("Blind", "purple")
    assert feature.contents("PSI") == []


def test_an_outage_longer_than_the_time_range_keeps_the_indicators(view):
    shown = view(address("overview", monitor="outage") + f"&from={(END - HOUR) * 1000}")
    assert {"Agreement", "Share of needs_human"} <= set(shown.titles)


def altered(monkeypatch, board, old, new):
    """Return the name of a copy of a dashboard in which some text is replaced."""
    text = json.dumps(BOARDS[f"drift-{board}"])
    assert old in text
    monkeypatch.setitem(BOARDS, f"drift-altered-{board}", json.loads(text.replace(old, new)))
    return f"altered-{board}"


def test_the_preview_draws_a_repeat_of_an_empty_variable_once_as_grafana_does(view, monkeypatch):
    board = altered(monkeypatch, "quality", "vector(1)", "(vector(1) > 1)")
    shown = view(address(board, monitor="unknown"))
    assert (shown.headings[0], shown.titles[-1]) == ("All", "All")


@each_board
def test_no_repeat_is_empty_even_for_an_unknown_monitor(view, board):
    shown = view(address(board, monitor="unknown"))
    assert "All" not in [*shown.titles, *shown.headings]


@pytest.mark.parametrize(
    ("monitor", "verdict", "headline", "step"),
    [
        ("chat_only", ("Breach", "red"), "Agreement fell", "Check that the fault is still live"),
        (
            "chat_only_outage",
            ("Breach, now blind", "red"),
            "Last known",
            "Check that the fault is still live",
        ),
        ("drifting", ("Investigate", "orange"), "language", "launch"),
        ("blind", ("Blind", "purple"), "The last refresh failed", "drift-exporter check"),
        ("gone", ("Blind", "purple"), "cannot reach the exporter", "drift-exporter check"),
    ],
)
def test_other_verdicts(view, monitor, verdict, headline, step):
    shown = view(address("overview", monitor=monitor), opens_rows=False)
    assert shown.stat("Verdict") == verdict
    assert headline in shown.banner["Headline"]
    assert step in shown.banner["Do first"]


def test_a_monitor_that_left_the_config_is_not_blind(view):
    shown = view(address("overview", monitor="renamed"), opens_rows=False)
    assert shown.stat("Verdict")[0] == "Removed"
    assert shown.banner == {"Headline": "This monitor has left the config."}


def test_a_backfilled_time_is_not_blind(view):
    shown = view(address("overview", monitor="classifier") + f"&to={LOST * 1000}", opens_rows=False)
    assert shown.stat("Verdict")[0] == "No verdict"
    assert "blind" not in words_of(shown).lower()


def test_a_monitor_that_prometheus_has_forgotten_does_not_look_healthy(view):
    shown = view(address("overview", monitor="gone") + f"&to={(END + 2 * DAY) * 1000}", opens_rows=False)
    assert shown.panels[0]["empty"] == "Not scraped"


@pytest.mark.parametrize(
    ("monitor", "slo", "title", "objective"),
    [
        ("regression", "mae", "MAE", "1 K"),
        ("classifier", "recall:urgent", "Recall of urgent", "70%"),
        ("assistant", "mean:cost_usd", "Mean of cost_usd", "0.0100"),
        ("one_tenant", f"agreement:product={AWKWARD}", f"Agreement where product = {AWKWARD}", "80%"),
    ],
)
def test_a_pages_link_leads_with_its_subject(view, published, monitor, slo, title, objective):
    shown = view(address("overview", monitor=monitor, slo=slo), opens_rows=False)
    assert shown.titles[2] == title
    metrics = published(monitor)
    measured = metrics("slo_ratio", slo=slo, window="main") or metrics("slo_value", slo=slo, window="main")
    assert number(shown.lines(title)["measured"]) == near(measured)
    assert shown.lines(title)["objective"] == objective


def test_the_subject_that_pages_is_chosen_by_default(view):
    shown = view(address("overview", monitor="one_tenant"), opens_rows=False)
    assert shown.chosen("slo") == [f"agreement:product={AWKWARD}"]


def test_a_slices_link_still_shows_that_slice_when_it_does_not_page(view, published):
    shown = view(address("overview", monitor="one_tenant", slo="agreement:language=fr"), opens_rows=False)
    measured = published("one_tenant")("slice_agreement_ratio", value="fr", window="main")
    assert number(shown.lines("Agreement where language = fr")["measured"]) == near(measured)


def test_the_linked_slice_is_shown_with_its_worst_value_first_and_in_red(view):
    shown = view(address("quality", monitor="breach", slice="product"))
    assert shown.headings[0] == "Agreement"
    states = {row["Rows"]["text"]: row["State"]["color"] for row in shown.contents("Now", "Agreement")}
    products = [f"product = {name}" for name in ("battery", "headphones", "laptop", "phone")]
    assert set(states) == {"All rows", *products}
    assert set(list(states)[:2]) == {"All rows", "product = battery"}
    assert (states["product = battery"], states["product = phone"]) == ("red", "green")
    assert set(products) < set(shown.lines("Over time", "Agreement"))


def test_a_columns_link_leads_to_its_bins(view):
    overview = view(address("overview", monitor="drifting"))
    (link,) = overview.contents("Columns")[0]["Column"]["links"]
    assert [line["links"] for line in overview.contents(PSI) if line["name"] == "language"] == [[link]]
    shown = view(link)
    assert (shown.chosen("monitor"), shown.chosen("feature")) == (["drifting"], ["language"])
    assert shown.stat("Drift") == ("Large", "orange")
    assert shown.stat("p-value")[0] == "≤ 0.0001"
    (french,) = (row for row in shown.rows("Reference against now") if row["Bin"] == "fr")
    assert (number(french["Reference"]), number(french["Now"])) == pytest.approx((0.05, 0.36), abs=0.03)


def test_a_value_that_looks_like_a_number_stays_as_it_is_written(view):
    shown = view(address("feature", monitor="drifting", feature="client"))
    assert [row["Bin"] for row in shown.rows("Reference against now")] == ["007", "1.10"]


def test_edits_versions_and_alerts_are_marked_when_they_happened(view):
    def marks(monitor):
        return {mark["title"]: mark for mark in view(address("overview", monitor=monitor)).marks}

    assert marks("classifier") == {}
    assert set(marks("assistant")) == {"Version v10"}
    assert 0 < marks("assistant")["Version v10"]["time"] / 1000 - RELEASED <= HOUR
    edit = marks("breach")["Config edited"]
    assert edit["time"] == edit["timeEnd"] == EDITED * 1000
    page = marks("outage")["Breach of agreement"]
    assert page["time"] <= LOST * 1000 < page["timeEnd"]
    assert "New reference" not in marks("breach")
    assert set(marks("many_shares")) == {"New reference"}


def test_the_fleet_has_a_row_for_each_monitor_and_the_worst_first(view, published):
    rows = view(address("fleet")).rows("Monitors")
    assert [(row["Monitor"], row["Verdict"]) for row in rows if row["Verdict"] != "OK"] == [
        ("outage", "Page, now blind"),
        ("breach", "Page"),
        ("one_tenant", "Page"),
        ("chat_only_outage", "Breach, now blind"),
        ("chat_only", "Breach"),
        ("blind", "Blind"),
        ("gone", "Blind"),
        ("drifting", "Investigate"),
    ]
    assert sorted(row["Monitor"] for row in rows[8:]) == sorted([*HEALTHY, "many_shares"])
    by_name = {row["Monitor"]: row for row in rows}
    assert by_name["breach"]["Headline"] == label(published("breach"), "status_info", "headline")
    assert by_name["drifting"]["Worst drift"] == "language"
    assert by_name["gone"]["Refreshed"] == "2 hours"


def test_a_column_that_no_monitor_has_splits_no_row_of_the_fleet(view, monkeypatch):
    board = altered(monkeypatch, "fleet", "drift_slo_budget_remaining_ratio", "no_such_metric")
    expected = [row | {"Budget left": "–"} for row in view(address("fleet")).rows("Monitors")]
    assert view(address(board)).rows("Monitors") == expected


def test_the_fleets_counts_have_their_colors_and_leave_out_zeros(view):
    def counts(url):
        return {count["name"]: (count["text"], count["color"]) for count in view(url).contents("")}

    assert counts(address("fleet")) == {
        "Breached": ("5", "red"),
        "Blind": ("2", "purple"),
        "To investigate": ("1", "orange"),
        "Quiet": ("5", "green"),
    }
    assert "Blind" not in counts(address("fleet") + f"to={LOST * 1000}")


@pytest.mark.parametrize(
    ("monitor", "exporter"), [("breach", EXPORTER_URL), ("regression", "http://localhost:10187")]
)
def test_a_monitor_links_to_its_overview_and_to_its_own_page(view, monitor, exporter):
    cells = [row["Monitor"] for row in view(address("fleet")).contents("Monitors")]
    ((overview, own_page),) = (cell["links"] for cell in cells if cell["text"] == monitor)
    shown = view(overview, opens_rows=False)
    assert shown.chosen("monitor") == [monitor]
    assert own_page == shown.links["Its own page"] == f"{exporter}/monitors/{monitor}"
