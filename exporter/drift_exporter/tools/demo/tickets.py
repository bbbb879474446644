"""Tickets, the assistant's decisions and the agents' reviews are seeded columns, with no I/O or clock."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]

TICKETS_PER_SECOND = 25
NEEDS_HUMAN = 0.25
REVIEWED = 0.5
# Long enough for an InputDrift to pass through Prometheus and Alertmanager before reviews clear it.
SHORTEST_REVIEW_DELAY = 45

OTHER_LANGUAGES = {"en": 0.89, "es": 0.065, "de": 0.045}
PRODUCTS = {"phone": 0.35, "laptop": 0.3, "headphones": 0.2, "battery": 0.15}
TEAMS = np.array(["technical", "shipping", "billing", "returns"])
TEAMS_BY_PRODUCT = np.array(
    [[0.4, 0.2, 0.25, 0.15], [0.45, 0.2, 0.15, 0.2], [0.25, 0.3, 0.15, 0.3], [0.35, 0.3, 0.1, 0.25]]
)
COVERED_TOPICS = {"how_to": 0.35, "order_status": 0.3, "fault": 0.2, "refund": 0.15}
# The policy says nothing about trade-ins, so the assistant guesses, as confidently as ever.
SILENT_TOPIC = "trade_in"
SILENT_ERROR = 0.5
# With 4% of tickets on the silent topic, this makes 95% agreement.
COVERED_ERROR = 0.03125
MEAN_DOUBT = 0.05


@dataclass(frozen=True)
class TicketMix:
    french: float = 0.05
    silent_topic: float = 0.04
    battery_needs_human: bool = False


@dataclass(frozen=True)
class Batch:
    """Times are numpy datetimes in UTC. Each table is in order of time."""

    tickets: Columns
    reviews: Columns


def generate(
    traffic: TicketMix,
    start: float,
    end: float,
    seed: int | np.random.Generator = 0,
    *,
    count: int | None = None,
    first_id: int = 1,
    speed: float = 1,
) -> Batch:
    """Tickets are dated from `start` to `end`, in epoch seconds. Some of their reviews come later."""
    random = np.random.default_rng(seed)
    if count is None:
        count = int(random.poisson((end - start) * TICKETS_PER_SECOND * speed))
    created = np.sort(random.uniform(start, end, count))
    product = random.choice(len(PRODUCTS), count, p=list(PRODUCTS.values()))
    team, needs_human = _decisions(random, product)
    tickets: Columns = {
        "id": np.arange(first_id, first_id + count),
        "created_at": as_datetimes(created),
        "language": _mix(random, count, "fr", traffic.french, OTHER_LANGUAGES),
        "product": np.array(list(PRODUCTS))[product],
        "channel": _mix(random, count, "email", 0.5, {"chat": 0.7, "web": 0.3}),
        "message_chars": np.ceil(random.lognormal(5.6, 0.7, count)).astype(int),
        "topic": _mix(random, count, SILENT_TOPIC, traffic.silent_topic, COVERED_TOPICS),
        "prompt_version": _mix(random, count, "v13", 0.2, {"v12": 1}),
        "team": team,
        "needs_human": needs_human,
        "confidence": np.round(1 - random.beta(1, 1 / MEAN_DOUBT - 1, count), 4),
        "outcome": np.where(
            needs_human, "handed_off", _mix(random, count, "no_answer", 0.06, {"answered": 1})
        ),
        "latency_ms": np.ceil(random.lognormal(6.5, 0.45, count)).astype(int),
        "status": np.where(random.random(count) < 0.001, 503, 200),
    }
    reviewed_at = created + (SHORTEST_REVIEW_DELAY + random.gamma(2, 4, count)) / speed
    reviews = {
        "ticket_id": tickets["id"],
        "reviewed_at": as_datetimes(reviewed_at),
        **_right_answers(random, traffic, tickets, product),
    }
    chosen = np.flatnonzero(random.random(count) < REVIEWED)
    return Batch(tickets, take(reviews, chosen[np.argsort(reviewed_at[chosen])]))


def as_datetimes(epoch_seconds: NDArray[Any] | float) -> NDArray[np.datetime64]:
    return np.asarray(np.multiply(epoch_seconds, 1000), dtype=np.int64).astype("datetime64[ms]")


def take(columns: Columns, rows: NDArray[Any]) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def join(*batches: Batch) -> Batch:
    def stacked(tables: list[Columns], time: str) -> Columns:
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return take(columns, np.argsort(columns[time], kind="stable"))

    return Batch(
        stacked([batch.tickets for batch in batches], "created_at"),
        stacked([batch.reviews for batch in batches], "reviewed_at"),
    )


def split(batch: Batch, moment: float) -> tuple[Batch, Batch]:
    """The first part is dated before the moment, and the second is the rest."""
    made = batch.tickets["created_at"] < as_datetimes(moment)
    reviewed = batch.reviews["reviewed_at"] < as_datetimes(moment)
    return (
        Batch(take(batch.tickets, made), take(batch.reviews, reviewed)),
        Batch(take(batch.tickets, ~made), take(batch.reviews, ~reviewed)),
    )


def _mix(
    random: np.random.Generator, count: int, value: str, share: float, others: dict[str, float]
) -> NDArray[np.str_]:
    shares = [share, *((1 - share) * other for other in others.values())]
    return random.choice([value, *others], count, p=shares)


def _decisions(random: np.random.Generator, product: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    limits = TEAMS_BY_PRODUCT.cumsum(axis=1)[product, :-1]
    team = (random.random((len(product), 1)) >= limits).sum(axis=1)
    return TEAMS[team], random.random(len(product)) < NEEDS_HUMAN


def _right_answers(
    random: np.random.Generator, traffic: TicketMix, tickets: Columns, product: NDArray[Any]
) -> Columns:
    doubt = (1 - tickets["confidence"]) / MEAN_DOUBT
    error = np.where(tickets["topic"] == SILENT_TOPIC, SILENT_ERROR, COVERED_ERROR * doubt)
    # Where the assistant guessed, the answer is a second draw from the same distribution. More errors
    # then leave the answers' own distribution as it was, and only the battery rule is concept drift.
    lucky = (TEAMS_BY_PRODUCT**2).sum(axis=1)[product] * (NEEDS_HUMAN**2 + (1 - NEEDS_HUMAN) ** 2)
    guessed = random.random(len(product)) < error / (1 - lucky)
    team, needs_human = _decisions(random, product)
    needs_human = np.where(guessed, needs_human, tickets["needs_human"])
    if traffic.battery_needs_human:
        needs_human |= tickets["product"] == "battery"
    return {"team": np.where(guessed, team, tickets["team"]), "needs_human": needs_human}
