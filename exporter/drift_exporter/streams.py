"""A monitor reads streams of rows: its predictions, its labels, and any other feedback on them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Stream:
    """One kind of dated row. Every stream but the predictions is feedback, which is joined to them."""

    name: str
    """As it is published, such as `labels`."""
    noun: str
    """One row of it, such as `review`."""
    path: tuple[str, ...]
    """The keys under which a monitor's config has it."""
    prefix: str = ""
    """What the keys of its counts begin with in a reference."""

    def __str__(self) -> str:
        return self.name

    @property
    def config_key(self) -> str:
        return ".".join(self.path)

    @property
    def is_feedback(self) -> bool:
        return self != PREDICTIONS

    @property
    def source_name(self) -> str | None:
        """The name of its own source, or None if the monitor's main source has it."""
        return None if self in (PREDICTIONS, LABELS) else self.name

    @property
    def detail(self) -> "Group":
        """Its many counts, which the reference has too."""
        return Group(self, "detail")

    @property
    def totals(self) -> "Group":
        """Its few counts that are needed far back."""
        return Group(self, "totals")

    def by(self, slice_name: str) -> "Group":
        """Return its counts for each value of a slice."""
        return Group(self, "slice", slice_name)


class Group(NamedTuple):
    """Some dimensions of one stream that are counted together."""

    stream: Stream
    kind: Literal["detail", "totals", "slice"]
    slice_name: str = ""


PREDICTIONS = Stream("predictions", "prediction", ("predictions",))
LABELS = Stream("labels", "review", ("labels",))
BY_VERSION = PREDICTIONS.by("version")
