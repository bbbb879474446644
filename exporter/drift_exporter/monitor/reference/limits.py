"""Learned limits raise thresholds, and never lower them."""

from collections.abc import Mapping

from drift_exporter.config.settings import MonitorSettings
from drift_exporter.config.thresholds import Thresholds

FEWEST_WINDOWS = 2


def has_learned_all(limits: Mapping[str, float]) -> bool:
    """A profile of format 1 has only the limits that raise thresholds."""
    return limit_key("rows", "quietest") in limits


def why_not_learned(settings: MonitorSettings) -> str:
    if settings.reference.profile:
        return "the profile lacks what this needs; run freeze again, on a period of two windows or more"
    if settings.reference.period:
        return "the reference period is under two windows"
    return "the reference has no period; give it a start and an end"


def limit_key(subject: str, threshold: str) -> str:
    """The subject is a column's or a share's key in a layout, or `reviews`."""
    return f"{subject} {threshold}"


def in_force(inherited: Thresholds, limits: Mapping[str, float], subject: str, own: Thresholds) -> Thresholds:
    """What the subject's `own` thresholds state wins over what was learned."""
    raised = {
        name: limit
        for name, value in inherited.every.items()
        if (limit := limits.get(limit_key(subject, name), 0)) > value
    }
    if "psi_large" in raised:
        raised["psi_small"] = inherited.psi_small * raised["psi_large"] / inherited.psi_large
    if own.model_fields_set & {"psi_small", "psi_large"}:  # The two levels go together, and so stay in order.
        raised = {name: limit for name, limit in raised.items() if not name.startswith("psi_")}
    if own.model_fields_set & {"share_shift", "share_factor"}:
        raised = {name: limit for name, limit in raised.items() if not name.startswith("share_")}
    return inherited.model_copy(update=raised).overridden_by(own)
