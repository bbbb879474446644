"""An episode is a stretch of time for which an alert fired. A backtest lists them as text or as JSON."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from drift_exporter.config.values import SECONDS_IN, format_instant
from drift_exporter.monitor.wording.formats import counted, moment, printable
from drift_exporter.serve.routing import NO_PAGE

_HEARD = ("page", "investigate")


@dataclass(frozen=True)
class Episode:
    name: str
    labels: Mapping[str, str]
    start: int
    end: int
    """This is the first step end at which it no longer fired, or the period's last if it is `ongoing`."""
    ongoing: bool = False
    routing_names: frozenset[str] = frozenset()
    """The labels that come from the config, and only say who hears of it."""

    @property
    def tier(self) -> str:
        """The tier that it counts in. A breach that may not page reaches chat, as investigations do."""
        tier = self.labels.get("tier") or self.labels.get("severity", "untiered")
        if tier == "page" and NO_PAGE in self.labels.items():
            return "investigate"
        return tier

    @property
    def identity(self) -> tuple[object, ...]:
        """What makes it the same alert under two configs. A new owner does not make it another."""
        about = sorted(pair for pair in self.labels.items() if pair[0] not in self.routing_names)
        return self.name, self.tier, *about

    @property
    def span(self) -> tuple[int, int, bool]:
        return self.start, self.end, self.ongoing

    def fired_in(self, start: int, end: int) -> bool:
        return self.start < end and (self.ongoing or start < self.end)


def firing_spans(
    true_at: Collection[int], times: range, wait: float, linger: float
) -> Iterator[tuple[int, int | None]]:
    """A rule that held at `true_at` fires and resolves as its `for` and `keep_firing_for` say."""
    active_since = firing_since = absent_since = None
    for time in times:
        if time in true_at:
            active_since, absent_since = time if active_since is None else active_since, None
            if firing_since is None and time - active_since >= wait:
                firing_since = time
            continue
        absent_since = time if absent_since is None else absent_since
        if firing_since is None or time - absent_since >= linger:
            if firing_since is not None:
                yield firing_since, time
            active_since = firing_since = None
    if firing_since is not None:
        yield firing_since, None


def _paired(these: Sequence[Episode], those: Sequence[Episode]) -> Iterator[tuple[Episode, Episode | None]]:
    """Each episode is paired with at most one that overlaps it, so that splitting one in two adds one."""
    unpaired: dict[object, list[Episode]] = {}
    for other in those:
        unpaired.setdefault(other.identity, []).append(other)
    for one in these:
        alike = unpaired.get(one.identity, [])
        if twin := next((other for other in alike if other.fired_in(one.start, one.end + one.ongoing)), None):
            alike.remove(twin)
        yield one, twin


def only_in(these: Sequence[Episode], those: Sequence[Episode]) -> list[Episode]:
    return [one for one, twin in _paired(these, those) if twin is None]


def _moved(before: "Outcome", after: "Outcome") -> list[tuple[Episode, Episode]]:
    pairs = _paired(before.episodes, after.episodes)
    return [(episode, twin) for episode, twin in pairs if twin and twin.span != episode.span]


class Incident(NamedTuple):
    start: int
    end: int

    def first_alert(self, episodes: Sequence[Episode], tier: str) -> Episode | None:
        """The first to start during the incident is chosen or, failing that, one that was firing already."""
        during = [one for one in episodes if one.tier == tier and one.fired_in(self.start, self.end)]
        return min(during, key=lambda one: (one.start < self.start, one.start), default=None)


@dataclass(frozen=True)
class Outcome:
    config: str
    episodes: Sequence[Episode]

    @property
    def by_tier(self) -> dict[str, list[Episode]]:
        tiers = dict.fromkeys([*_HEARD, *sorted({one.tier for one in self.episodes})])
        return {tier: [one for one in self.episodes if one.tier == tier] for tier in tiers}


def _days(episodes: Sequence[Episode]) -> int:
    return len({one.start // SECONDS_IN["d"] for one in episodes})


def _episode_json(one: Episode) -> dict[str, Any]:
    return {
        "name": one.name,
        "tier": one.tier,
        "monitor": one.labels.get("monitor"),
        "labels": dict(one.labels),
        "start": format_instant(one.start),
        "end": format_instant(one.end),
        "ongoing": one.ongoing,
    }


def _incident_json(incident: Incident, episodes: Sequence[Episode]) -> dict[str, Any]:
    found: dict[str, Any] = {"start": format_instant(incident.start), "end": format_instant(incident.end)}
    for tier in _HEARD:
        first = incident.first_alert(episodes, tier)
        found[tier] = first and {
            "seconds_to_detect": max(0, first.start - incident.start),
            "already_firing": first.start < incident.start,
            "alert": _episode_json(first),
        }
    return found


def as_json(outcome: Outcome, incidents: Sequence[Incident], edited: Outcome | None = None) -> dict[str, Any]:
    found = {
        "config": outcome.config,
        "totals": {
            tier: {"episodes": len(episodes), "days": _days(episodes)}
            for tier, episodes in outcome.by_tier.items()
        },
        "alerts": [_episode_json(one) for one in outcome.episodes],
        "incidents": [_incident_json(incident, outcome.episodes) for incident in incidents],
    }
    if edited:
        found["against"] = as_json(edited, incidents) | {
            "added": [_episode_json(one) for one in only_in(edited.episodes, outcome.episodes)],
            "removed": [_episode_json(one) for one in only_in(outcome.episodes, edited.episodes)],
            "moved": [
                {"from": _episode_json(one), "to": _episode_json(twin)}
                for one, twin in _moved(outcome, edited)
            ],
        }
    return found


def as_text(outcome: Outcome, incidents: Sequence[Incident], edited: Outcome | None = None) -> Iterator[str]:
    for tier, episodes in outcome.by_tier.items():
        if episodes and tier != "info":
            yield from (f"{tier}:", *map(_line, episodes), "")
    yield from _summary(outcome, incidents)
    if edited:
        for verb, these, those in (("adds", edited, outcome), ("removes", outcome, edited)):
            changed = [one for one in only_in(these.episodes, those.episodes) if one.tier != "info"]
            yield ""
            yield f"Changing to {edited.config} {verb} {counted(len(changed), 'episode')}, info aside"
            yield from map(_line, changed)
        if moved := [(one, twin) for one, twin in _moved(outcome, edited) if one.tier != "info"]:
            yield ""
            yield f"It moves the start or end of {counted(len(moved), 'episode')}"
            yield from (f"{_line(twin)}, was {moment(one.start)} for {_lasted(one)}" for one, twin in moved)
        yield ""
        yield from _summary(edited, incidents)


def _summary(outcome: Outcome, incidents: Sequence[Incident]) -> Iterator[str]:
    yield f"Totals with {outcome.config} (times and days are UTC):"
    for tier, episodes in outcome.by_tier.items():
        names = ", ".join(
            f"{name} {count}" for name, count in Counter(e.name for e in episodes).most_common()
        )
        detail = f", starting on {counted(_days(episodes), 'day')} ({names})" if episodes else ""
        yield f"  {tier}: {counted(len(episodes), 'episode')}{detail}"
    for incident in incidents:
        yield f"Incident from {moment(incident.start)} to {moment(incident.end)}:"
        for tier in _HEARD:
            if (first := incident.first_alert(outcome.episodes, tier)) is None:
                yield f"  {tier}: none"
            elif first.start < incident.start:
                yield f"  {tier}: already firing, {_title(first)}"
            else:
                yield f"  {tier}: after {_length(first.start - incident.start)}, {_title(first)}"


def _lasted(one: Episode) -> str:
    return _length(one.end - one.start) + ("+" if one.ongoing else "")


def _line(one: Episode) -> str:
    return f"  {moment(one.start)}  {_lasted(one):>8}  {_title(one)}"


def _title(one: Episode) -> str:
    plain = ("monitor", "subject")
    others = (
        f"{name}={value}" for name, value in one.labels.items() if name not in (*plain, "tier", "severity")
    )
    about = ", ".join([*(one.labels[name] for name in plain if name in one.labels), *others])
    return f"{one.name} ({printable(about)})" if about else one.name


def _length(seconds: int) -> str:
    unit = next(
        (unit for unit, least in (("d", 3), ("h", 1), ("m", 2)) if seconds >= least * SECONDS_IN[unit]), "s"
    )
    return f"{round(seconds / SECONDS_IN[unit], 1):g}{unit}"
