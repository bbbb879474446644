"""The marks on a monitor's graphs: its alerts, and the changes that might explain them."""

from grafana_foundation_sdk.builders import dashboard

from scripts.dashboards.panels import DATASOURCE
from scripts.dashboards.promql import gauge, only_if, series, union

# A restart takes less than this, so what it brings back is not marked as new.
_LONGEST_RESTART = "1h"


def _annotation(name: str, color: str, expr: str, title: str) -> dashboard.AnnotationQuery:
    query = dashboard.AnnotationQuery().name(name).datasource(DATASOURCE).enable(True).icon_color(color)
    return query.expr(expr).title_format(title).step("15s")


def _firing(tier: str, by: str = "") -> str:
    return gauge("ALERTS", 'alertstate="firing"', f'tier="{tier}"', by=by)


def _absent_from(now: str, before: str, label: str) -> str:
    """Return the label's values that are new. Where nothing came before, none is."""
    return only_if(f"group by ({label}) ({now} unless on ({label}) {before})", before)


def _appeared(metric: str, label: str) -> str:
    now = series(metric)
    return _absent_from(now, f"last_over_time({now}[{_LONGEST_RESTART}] offset $__interval)", label)


def _changed(metric: str) -> str:
    """Return a hash when it is new, and also when an edit is taken back."""
    now = series(metric)
    return union([_appeared(metric, "hash"), _absent_from(now, f"{now} offset $__interval", "hash")])


def annotations() -> list[dashboard.AnnotationQuery]:
    """Return the marks of the chosen monitor."""
    # A tint for each alert would add up until it hid the lines.
    warning = f"{_firing('investigate')} unless on () {_firing('page')}"
    new_reference = _changed("drift_reference_info")
    # The settings' hash covers the reference too.
    edit = f"{_changed('drift_settings_info')} unless on () {new_reference}"
    return [
        _annotation("Breaches", "red", _firing("page", by="subject"), "Breach of {{subject}}"),
        _annotation("Investigations", "orange", warning, "Under investigation"),
        _annotation("Versions", "purple", _appeared("drift_version_rows", "version"), "Version {{version}}"),
        _annotation("Edits", "yellow", edit, "Config edited"),
        _annotation("References", "blue", new_reference, "New reference"),
    ]
