"""A plot is SVG paths on scales of 1000 units each way. It is stretched to fit; its labels are not."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from drift_exporter.monitor.wording import formats

SIZE = 1000
_PIXELS_PER_LETTER = 7.5
Point = tuple[int, int]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(
        cls,
        values: Iterable[float | None],
        least_width: float,
        least: float = -math.inf,
        most: float = math.inf,
    ) -> "Scale":
        """Return a scale that spans the values, widened to round numbers between `least` and `most`."""
        known = [min(most, max(least, value)) for value in values if value is not None] or [0.0]
        high = min(most, max(*known, min(known) + least_width))
        low = max(least, min(*known, high - least_width))
        step = cls(low, high).step
        low = math.floor(low / step + 1e-9) * step
        high = math.ceil(high / step - 1e-9) * step
        return cls(max(least, low), min(most, high))

    @property
    def step(self) -> float:
        """Ticks are 1, 2 or 5 times a power of ten apart."""
        rough = self.high / 5 - self.low / 5
        power = 10.0 ** math.floor(math.log10(rough))
        return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))

    def place(self, value: float) -> int:
        return round(SIZE * min(1, max(0, (value / 2 - self.low / 2) / (self.high / 2 - self.low / 2))))

    def ticks(self, spell: Callable[[float], str] | None = None) -> list[tuple[float, str]]:
        """Each tick comes with its place, in percent."""
        step = self.step
        numbers = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return [(self.place(number * step) / 10, (spell or self._short)(number * step)) for number in numbers]

    def _short(self, value: float) -> str:
        """It has just the digits that tell ticks apart, as in 12.1M."""
        largest = max(abs(self.low), abs(self.high))
        digits = 1 + math.floor(math.log10(largest)) - math.floor(math.log10(self.step) + 1e-9)
        power = int(math.log10(largest)) // 3 if 1e5 <= largest < 1e15 and value else 0
        return formats.amount(value / 1000**power, max(3, digits)) + ("", "k", "M", "B", "T")[power]


def spaced(ticks: list[tuple[float, str]], pixels: int) -> list[tuple[float, str]]:
    """Every second or third tick is kept, if that is what it takes for their labels to fit side by side."""
    # A label at either end is set beside its tick, and takes half of its width more.
    needed = 1.5 * _PIXELS_PER_LETTER * max((len(label) for _, label in ticks), default=0)
    gap = pixels * (ticks[1][0] - ticks[0][0]) / 100 if len(ticks) > 1 else needed
    return ticks[:: max(1, math.ceil(needed / max(gap, 1)))]


def across(index: int, count: int) -> int:
    return round(SIZE * index / max(1, count - 1))


def _runs(values: Sequence[float | None], scale: Scale) -> list[list[Point]]:
    """An undefined value breaks the line."""
    points = [
        None if value is None else (across(index, len(values)), SIZE - scale.place(value))
        for index, value in enumerate(values)
    ]
    return [list(filter(None, run)) for known, run in groupby(points, bool) if known]


def _through(points: Iterable[Point]) -> str:
    return "M" + " ".join(f"{x},{y}" for x, y in points)


def line(values: Sequence[float | None], scale: Scale) -> str:
    """A point alone is drawn as a dot."""
    return "".join(_through(run) + "h0" * (len(run) == 1) for run in _runs(values, scale))


def band(lower: Sequence[float | None], upper: Sequence[float | None], scale: Scale) -> str:
    """Return the area between two lines, which is broken where either is undefined."""
    pairs = [(None, None) if None in pair else pair for pair in zip(lower, upper, strict=True)]
    bottoms = _runs([bottom for bottom, _ in pairs], scale)
    tops = _runs([top for _, top in pairs], scale)
    sides = zip(bottoms, tops, strict=True)
    return "".join(f"{_through([*below, *above[::-1]])}Z" for below, above in sides)


def stairs(corners: Sequence[tuple[float, float]], scale: Scale) -> str:
    """The corners are values with their cumulative shares."""
    heights = {
        scale.place(value): SIZE - round(SIZE * share) for value, share in corners if value <= scale.high
    }
    return f"M0,{SIZE}" + "".join(f"H{x}V{y}" for x, y in heights.items()) + f"H{SIZE}"


def skyline(heights: Sequence[float], scale: Scale) -> str:
    """A skyline is the outline of bars that stand side by side."""
    tops = (f"V{SIZE - scale.place(one)}H{across(n, len(heights) + 1)}" for n, one in enumerate(heights, 1))
    return f"M0,{SIZE}{''.join(tops)}V{SIZE}"
