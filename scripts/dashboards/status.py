"""The queries of a monitor's verdict and headline, which every dashboard shares."""

from enum import IntEnum

from scripts.dashboards.promql import coded, first_of, labelled, only_if, ranked, rewritten, selector

# The rules hold an alert for six hours while the exporter is blind, so its words are no older than this.
_HELD = "7h"
# The rules forget a monitor after this long.
REMEMBERED = "1d"


class Verdict(IntEnum):
    """What a monitor needs. A higher value is more urgent."""

    REMOVED = 0
    UNWORDED = 1
    OK = 2
    INFO = 3
    INVESTIGATE = 4
    BLIND = 5
    BREACH = 6
    BLIND_BREACH = 7
    PAGE = 8
    BLIND_PAGE = 9


WORDS_AND_COLORS = {
    Verdict.REMOVED: ("Removed", "gray"),
    Verdict.UNWORDED: ("No verdict", "gray"),
    Verdict.OK: ("OK", "green"),
    Verdict.INFO: ("Info", "blue"),
    Verdict.INVESTIGATE: ("Investigate", "orange"),
    Verdict.BLIND: ("Blind", "purple"),
    Verdict.BREACH: ("Breach", "red"),
    Verdict.BLIND_BREACH: ("Breach, now blind", "red"),
    Verdict.PAGE: ("Page", "red"),
    Verdict.BLIND_PAGE: ("Page, now blind", "red"),
}


def last_words(words: str, per: str) -> str:
    """Return the wording that a selector had last, for each value of the labels in `per`."""
    last_seen = f"max_over_time(timestamp({words})[{_HELD}:1m])"
    # Words that stood for under a minute may fall between the subquery's steps.
    return f"topk by ({per}) (1, {last_seen} or last_over_time({words}[{_HELD}]))"


class Status:
    """The status of the monitors that some matchers select. A replica that sees speaks for a blind one."""

    def __init__(self, *matchers: str) -> None:
        self._matchers = matchers
        self._known = f"last_over_time({self._series('drift_up')}[{REMEMBERED}])"
        self._removed = self._series("monitor:drift_removed:info")
        # A backfill has every number, and no words.
        self._unworded = (
            f"({self._series('drift_stale')} == 0 unless on (monitor) {self._series('drift_status_info')})"
        )

    def _series(self, metric: str, *matchers: str) -> str:
        return selector(metric, *self._matchers, *matchers)

    def _said(self, status: str) -> str:
        return self._series("drift_status_info", f'status="{status}"')

    def paging(self, *matchers: str) -> str:
        """Return the alerts of breaches that fire."""
        return self._series("ALERTS", 'alertname="SLOBreach"', 'alertstate="firing"', *matchers)

    @property
    def verdict(self) -> str:
        """Each monitor's `Verdict`."""
        chat_only = 'page="false"'
        may_not_page = self._series("drift_monitor_labels", chat_only)
        cases = [
            (Verdict.BREACH, only_if(self._said("page"), may_not_page, per="monitor")),
            (Verdict.PAGE, self._said("page")),
            (Verdict.INVESTIGATE, self._said("investigate")),
            (Verdict.INFO, self._said("info")),
            (Verdict.OK, self._said("ok")),
            (Verdict.REMOVED, self._removed),
            (Verdict.UNWORDED, self._unworded),
            (Verdict.BLIND_BREACH, self.paging(chat_only)),
            (Verdict.BLIND_PAGE, self.paging()),
            (Verdict.BLIND, self._known),
        ]
        return coded(cases, by="monitor")

    @property
    def why_blind(self) -> str:
        """The `headline` that says why a monitor is blind, if it is."""
        gone = labelled(self._known, headline="Prometheus cannot reach the exporter.")
        return first_of(self._said("blind"), gone, per="monitor")

    @property
    def headline(self) -> str:
        """Each monitor's `headline`. A page that stands through an outage keeps its own."""
        held = only_if(last_words(self._said("page"), "monitor"), self.paging(), per="monitor")
        headlines = ranked(
            *map(self._said, ("page", "investigate", "info", "ok")),
            labelled(self._removed, headline="This monitor has left the config."),
            labelled(self._unworded, headline="This time has numbers and no words, as a backfill does."),
            rewritten(held, "headline", "Last known: $1", "headline"),
            self.why_blind,
            by="monitor, headline",
        )
        return f"topk by (monitor) (1, {headlines})"
