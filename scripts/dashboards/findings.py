"""The panels that say in words how a monitor stands, and what to do."""

from drift_exporter.report.summary import FIND_THE_CAUSE
from scripts.dashboards.panels import Panel, colored, mapped, stat
from scripts.dashboards.promql import (
    ALWAYS,
    MONITOR,
    SEEING,
    first_of,
    gauge,
    joined,
    labelled,
    matching,
    only_if,
    ranked,
    series,
)
from scripts.dashboards.status import WORDS_AND_COLORS, Status, Verdict, last_words
from scripts.dashboards.tables import WRAPPED, Column, table

_STATUS = Status(MONITOR)
_BANNER_HEIGHT = 4
_PAGE = 'finding="SLOBreach"'
_UNLABELLED = f"({SEEING} unless on () ({series('drift_reviews')} or {series('drift_ratings')}))"
_CANNOT_TELL = "This monitor has no labels or ratings, so it cannot say whether the model is still right."


def _standing(*matchers: str) -> str:
    """Return the words of findings. While the exporter is blind, those of the alerts that still fire."""
    words = series("drift_finding_info", *matchers)
    firing = joined(series("ALERTS", 'alertstate="firing"'), "finding", "alertname")
    held = only_if(last_words(words, "finding, subject"), firing, per="finding, subject")
    return f"topk by (finding, subject) (1, {words} or {held} unless on () {SEEING})"


def _first_step(*of_the_page: str) -> str:
    """Return the `action` of the finding that the exporter's own page would put first."""
    leading_warning = f"topk(1, {series('drift_finding_rank')})"
    is_blind = f"({_STATUS.verdict} == {Verdict.BLIND})"
    steps = first_of(
        *(_standing(_PAGE, matcher) for matcher in of_the_page),
        _standing(_PAGE),
        series("drift_finding_info", 'finding="MonitorBlind"'),
        labelled(is_blind, action=FIND_THE_CAUSE),
        only_if(series("drift_finding_info"), leading_warning, per="finding, subject"),
        series("drift_finding_info"),
        labelled(series("drift_status_info", 'status=~"ok|info"'), action="Nothing."),
    )
    return f"topk(1, {steps})"


def _fault() -> str:
    """Return the `cause` of a failure. Where a page has taken the headline, that may be all that is known."""
    rejected = series("drift_fault_info", 'kind="reload"')
    failing = f"({series('drift_fault_info')} unless on () {series('drift_up')} == 1)"
    why_blind = joined(only_if(_STATUS.why_blind, _STATUS.paging()), "cause", "headline")
    return f"topk(1, {first_of(failing, rejected, f'({why_blind} unless on () {SEEING})')})"


def banner(*, has_objective_picker: bool = False) -> list[Panel]:
    """Return the verdict, beside its headline and first step. Of several pages, the chosen one's is shown."""
    of_the_page = [matching("subject", "slo")] if has_objective_picker else []
    lines = ranked(
        labelled(joined(_STATUS.headline, "words", "headline"), part="Headline"),
        labelled(joined(_first_step(*of_the_page), "words", "action"), part="Do first"),
        labelled(joined(_fault(), "words", "cause"), part="Fault"),
        labelled(_UNLABELLED, part="Note", words=_CANNOT_TELL),
        by="part, words",
    )
    verdict = stat(
        "Verdict",
        "Only a breach pages, and with page: false it goes to chat. It stands for six hours of an outage.",
        _STATUS.verdict,
        empty="Not scraped",
        filled=True,
    )
    words = table(
        "",
        "What the monitor's own page leads with.",
        [lines],
        [Column("part", "Part", 90, colored("gray", as_text=True)), Column("words", "Words")],
        empty="Prometheus has nothing from this monitor in the day before this time.",
        largest_first="Value",
    )
    return [
        verdict.mappings(mapped(WORDS_AND_COLORS)).span(4).height(_BANNER_HEIGHT),
        words.show_header(False).span(20).height(_BANNER_HEIGHT),
    ]


def _or_none(expr: str, label: str) -> str:
    """Return the series, or else a row that says so. A blind exporter's silence must not read as none."""
    none = labelled(f"group({SEEING})", **{label: "None"})
    unknown = labelled(ALWAYS, **{label: "Unknown while the exporter is blind"})
    return first_of(expr, none, unknown)


def findings() -> Panel:
    """Return the table of all that stands above the info tier, with pages first."""
    rows = ranked(_standing(_PAGE), _standing(), by="finding, summary, action")
    columns = [
        Column("finding", "Alert", 150),
        Column("summary", "Finding", 380, WRAPPED),
        Column("action", "Do first"),
    ]
    about = "What stands above the info tier, as chat words it. Alertmanager may have silenced some."
    return table("Findings", about, [_or_none(rows, "summary")], columns, largest_first="Value").height(10)


def mutes() -> Panel:
    """Return the table of muted columns and shares."""
    until = gauge("drift_muted_until_timestamp_seconds", by="kind, name, reason")
    rows = _or_none(f"1000 * {until}", "name")
    # A row that names no mute has no time either.
    no_time = mapped({1: ("–", "text")})
    columns = [
        Column("name", "Name"),
        Column("kind", "Kind", 100),
        Column("reason", "Reason"),
        Column("Value", "Until", 200, {"unit": "dateTimeAsIso", "mappings": no_time}),
    ]
    about = "These open no investigation until their time. They are still measured, and no page is muted."
    return table("Muted", about, [rows], columns).height(5)
