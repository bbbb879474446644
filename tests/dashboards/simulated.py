"""The simulated models that the dashboards are shown with, and the times of their last day."""

from dataclasses import dataclass, field, replace

import numpy as np
import yaml

from drift_exporter.tools.demo.run import config_text
from drift_exporter.tools.demo.tickets import TicketMix, generate, join
from tests import models
from tests.watching import DAY, HOUR, MONDAY, period

DAYS = 4
# A graph cuts off a label at its very edge, where midnight would put one.
END = MONDAY + DAYS * DAY - HOUR
START = END - DAY
REFERENCE = period(MONDAY, MONDAY + 2 * DAY)
ROWS_A_DAY = 1500

FAULT_BEGAN = END - 22 * HOUR
RELEASED = END - 12 * HOUR
EDITED = END - 18 * HOUR
# It has what a string of PromQL or a regular expression would trip over.
AWKWARD = 'o\'neil & "sons" (eu)\\+'


@dataclass(frozen=True)
class Model:
    """A model's tables and its monitor's config. The `edit` is made to that at `EDITED`."""

    tables: dict
    config: dict
    edit: dict = field(default_factory=dict)


def _classifier():
    config = models.example("router", REFERENCE)
    config["slices"] = ["channel"]
    config["slo"]["agreement"] = 0.8
    return Model(models.tickets(DAYS, ROWS_A_DAY), config)


def _regression():
    config = models.example("prices", period(MONDAY, MONDAY + DAY))
    return Model(models.quotes(DAYS, ROWS_A_DAY), config | {"slo": {"mae": 1000}})


def _assistant():
    tables = models.chats(DAYS, ROWS_A_DAY, canary=0.3, since=(RELEASED - MONDAY) / DAY)
    return Model(tables, models.example("assistant", REFERENCE))


def _unlabelled():
    config = models.example("prices", REFERENCE)
    kept = {key: config[key] for key in ("predictions", "reference", "features", "outputs")}
    return Model({"quotes": models.quotes(DAYS, ROWS_A_DAY)["quotes"]}, kept)


def _many_shares():
    model = _unlabelled()
    shares = {f"over_{age}": f"age > {age}" for age in range(1, 13)}
    return Model(model.tables, model.config | {"shares": shares}, {"reference": period(MONDAY, MONDAY + DAY)})


def _help_desk(later):
    """Return the demo's model at a real one's pace. From the fault on, its tickets are of the `later` mix."""
    rows_before = ROWS_A_DAY * (FAULT_BEGAN - MONDAY) // DAY
    before = generate(TicketMix(), MONDAY, FAULT_BEGAN, seed=1, count=rows_before)
    count = ROWS_A_DAY * (END - FAULT_BEGAN) // DAY
    rows = join(before, generate(later, FAULT_BEGAN, END, seed=2, count=count, first_id=rows_before + 1))
    tables = {"tickets": _in_seconds(rows.tickets), "ticket_reviews": _in_seconds(rows.reviews)}
    (config,) = yaml.safe_load(config_text())["monitors"].values()
    config |= {"reference": REFERENCE, "window": "24h"}
    del config["predictions"]["expect_every"]
    del config["labels"]["expect_every"]
    return Model(tables, config)


def _in_seconds(columns):
    return {
        name: values.astype(np.int64) / 1000 if name.endswith("_at") else values
        for name, values in columns.items()
    }


def _breach():
    model = _help_desk(TicketMix(battery_needs_human=True))
    muted = {"type": "categorical", "mute": {"until": "2026-04-01", "reason": "a launch"}}
    return replace(model, edit={"features": model.config["features"] | {"channel": muted}})


def _one_tenant():
    """Return a model that meets its objective, but for one product."""
    model = _help_desk(TicketMix(battery_needs_human=True))
    tickets = model.tables["tickets"]
    tickets["product"] = np.where(tickets["product"] == "battery", AWKWARD, tickets["product"])
    config = {key: model.config[key] for key in ("predictions", "reference", "labels", "slices")}
    return Model(model.tables, config | {"slo": {"agreement": 0.8, "by": ["product"]}})


def _drifting():
    model = _help_desk(TicketMix(french=0.4))
    tickets = model.tables["tickets"]
    tickets["client"] = np.where(tickets["channel"] == "email", "1.10", "007")
    model.config["features"]["client"] = "categorical"
    kept = ("predictions", "reference", "features", "shares")
    return Model(model.tables, {key: model.config[key] for key in kept})


MODELS = {
    "classifier": _classifier,
    "regression": _regression,
    "assistant": _assistant,
    "unlabelled": _unlabelled,
    "many_shares": _many_shares,
    "breach": _breach,
    "one_tenant": _one_tenant,
    "drifting": _drifting,
}
