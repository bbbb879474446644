"""The help desk's three days with exactly the counts that the known values are worked out from."""

import numpy as np

from drift_exporter.config.values import parse_instant
from drift_exporter.tools.demo.tickets import Batch, TicketMix, as_datetimes, generate, join

DAY = 86400
FIRST_DAY = parse_instant("2026-03-02")
TICKETS = 1000
# French tickets, reviews, and reviews that agree.
DAYS = {"normal": (54, 474, 451), "french": (249, 495, 474), "policy-silent": (34, 476, 406)}


def published_days(start=FIRST_DAY):
    """Three days in a row. Only language and the reviews differ, and each review arrives on its own day."""
    return join(*(_day(number, start + number * DAY, *counts) for number, counts in enumerate(DAYS.values())))


def _spread(chosen, among):
    """A mask with exactly `chosen` true values, evenly spaced."""
    return np.diff(np.arange(among + 1) * chosen // among) > 0


def _day(number, start, french, reviewed, agreeing):
    created = start + np.arange(TICKETS) * 86
    tickets = generate(TicketMix(), 0, 1, count=TICKETS, first_id=1 + number * TICKETS).tickets
    tickets["created_at"] = as_datetimes(created)
    tickets["language"] = np.where(np.random.default_rng(number).permutation(TICKETS) < french, "fr", "en")
    seen = _spread(reviewed, TICKETS)
    team = tickets["team"][seen]
    other_team = np.where(team == "billing", "returns", "billing")
    reviews = {
        "ticket_id": tickets["id"][seen],
        "reviewed_at": as_datetimes(created[seen] + 300),
        "team": np.where(_spread(agreeing, reviewed), team, other_team),
        "needs_human": tickets["needs_human"][seen],
    }
    return Batch(tickets, reviews)
