"""Real monitors of the simulated models, each in one situation at the end of the day."""

from dataclasses import dataclass, replace

import yaml

from drift_exporter.cli.opening import open_monitors
from drift_exporter.serve.state import State
from drift_exporter.tools.replay.backfill import Stretch, play
from tests import models
from tests.dashboards.simulated import EDITED, END, MODELS, START
from tests.stack.engines import SQLiteDatabase
from tests.watching import HOUR

LOST = END - 2 * HOUR
CAUSE = "the database refused the connection"
EXPORTER_URL = "https://drift.example.com"


@dataclass(frozen=True)
class Situation:
    """A monitor's day. It is replayed, which is quick and gives no words, until one real refresh."""

    replay: list[Stretch]
    refreshed: State
    afterwards: State | None = None
    """What the exporter publishes from then on, if anything."""


def _watch(name, folder, moments):
    """Return a situation for each of these moments of refresh."""
    model = MODELS[name]()
    folder.mkdir()
    database = SQLiteDatabase(folder)
    models.load(database, model.tables)

    def opened(settings):
        path = folder / "drift.yml"
        config = {"database": database.settings, "monitors": {name: settings}}
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        return open_monitors(path)

    replay = []
    since = START - 1
    if model.edit:
        with opened(model.config) as (monitor,):
            replay += play(monitor, since, EDITED - 1)
        since = EDITED - 1
    with opened(model.config | model.edit) as (monitor,):
        replay += play(monitor, since, END)
        snapshots = [monitor.refresh(moment, once=True) for moment in moments]
    state = State(name, settings=monitor.settings)
    return [
        Situation(replay, replace(state, snapshot=snapshot, succeeded_at=snapshot.time))
        for snapshot in snapshots
    ]


def _changed(situation, **changes):
    return replace(situation, refreshed=replace(situation.refreshed, **changes))


def _copy(situation, name, **settings):
    """Return the same situation under another name, with settings that change no number."""
    state = situation.refreshed
    snapshot = replace(state.snapshot, name=name, rendered={})
    return _changed(
        situation, name=name, snapshot=snapshot, settings=state.settings.model_copy(update=settings)
    )


def without_database(state):
    """Return a state once its refreshes have failed for so long that its results are withdrawn."""
    return replace(state, error=CAUSE, stale_after=0)


def _in_an_outage(situation):
    return replace(situation, afterwards=without_database(situation.refreshed))


def every_situation(folder):
    """Return the situations by their monitor's name."""
    situations = []
    for name in ("classifier", "regression", "assistant", "many_shares", "one_tenant"):
        situations += _watch(name, folder / name, [END])

    earlier, unlabelled = _watch("unlabelled", folder / "unlabelled", [LOST, END])
    situations += [unlabelled, _copy(earlier, "gone"), _copy(earlier, "renamed")]

    earlier, drifting = _watch("drifting", folder / "drifting", [LOST, END])
    situations += [drifting, _in_an_outage(_copy(earlier, "blind"))]

    earlier, breach = _watch("breach", folder / "breach", [LOST, END])
    situations += [
        _changed(breach, external_url=EXPORTER_URL),
        _in_an_outage(_copy(earlier, "outage")),
        _copy(breach, "chat_only", page=False),
        _in_an_outage(_copy(earlier, "chat_only_outage", page=False)),
    ]
    return {situation.refreshed.name: situation for situation in situations}
