"""A figure in a message names its window, unless that is the one which decided the finding."""

from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.streams import PREDICTIONS, Stream


def length_of(frame: Frame, stream: Stream, length: Length, at: int) -> str:
    """Spell how long a window is, such as `24h`. Fixed windows have only one length, which needs no name."""
    if not frame.cut.is_rolling:
        return ""
    settings = frame.plan.settings
    seconds = settings.slo_windows.get(length, settings.window)
    # A batch job's window is its latest run, which a message names.
    if frame.plan.batch and not stream.is_feedback and length == "extended":
        return ""
    if length == "extended":
        plain, extended = (frame.rolling.windows(stream, kind).first[at] for kind in ("plain", "extended"))
        seconds += int(plain - extended) * frame.plan.step
    return formats.roughly(seconds)


def over_the_last(frame: Frame, stream: Stream, length: Length, at: int) -> str:
    """Return a phrase to put after a figure, such as ` over the last 24h`."""
    spelled = length_of(frame, stream, length, at)
    return f" over the last {spelled}" if spelled else ""


def opened_with(phrase: str, sentence: str) -> str:
    """Begin a sentence with a phrase of `over_the_last`, if there is one."""
    if not phrase:
        return sentence
    return f"{formats.capitalized(phrase.strip())}, {sentence[:1].lower()}{sentence[1:]}"


def name_of(frame: Frame, stream: Stream, length: Length, at: int) -> str:
    """Return a phrase such as `, fast window of 3h`, to end a bracket with."""
    spelled = length_of(frame, stream, length, at)
    return f", {length} window of {spelled}" if spelled else ""


def also_changed(frame: Frame, at: int) -> str:
    """Return the lead-in of a list of columns that drifted."""
    return f"Also changed{over_the_last(frame, PREDICTIONS, 'extended', at)}"
