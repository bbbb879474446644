"""An episode is a stretch of time for which an alert fired."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Episode:
    name: str
    labels: Mapping[str, str]
    start: int
    end: int
    """This is the first step end at which it no longer fired, or the period's last if it is `ongoing`."""
    ongoing: bool = False

    @property
    def tier(self) -> str:
        return self.labels.get("tier") or self.labels.get("severity", "untiered")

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


def only_in(these: Sequence[Episode], those: Sequence[Episode]) -> list[Episode]:
    """Each episode is paired with at most one that overlaps it, so that splitting one in two adds one."""
    unpaired: dict[object, list[Episode]] = {}
    for other in those:
        unpaired.setdefault((other.name, *sorted(other.labels.items())), []).append(other)
    alone = []
    for one in these:
        alike = unpaired.get((one.name, *sorted(one.labels.items())), [])
        if twin := next((other for other in alike if other.fired_in(one.start, one.end + one.ongoing)), None):
            alike.remove(twin)
        else:
            alone.append(one)
    return alone


class Incident(NamedTuple):
    start: int
    end: int

    def first_alert(self, episodes: Sequence[Episode], tier: str) -> Episode | None:
        """The first to start during the incident is chosen or, failing that, one that was firing already."""
        during = [one for one in episodes if one.tier == tier and one.fired_in(self.start, self.end)]
        return min(during, key=lambda one: (one.start < self.start, one.start), default=None)
