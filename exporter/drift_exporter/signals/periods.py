"""A figure in a message names its window, unless that is the one which decided the finding."""

from drift_exporter.monitor.cuts import Length
from drift_exporter.monitor.frame import Frame
from drift_exporter.monitor.wording import formats
from drift_exporter.streams import PREDICTIONS, Stream


def _spelled_length(frame: Frame, stream: Stream, length: Length, at: int) -> str:
    """Spell how long a window is, such as `24h`, or return nothing where that needs no saying."""
    # Fixed windows have only one length, and a message names a batch job's latest run.
    is_a_run = frame.plan.batch and not stream.is_feedback and length == "extended"
    if is_a_run or not frame.cut.is_rolling:
        return ""
    settings = frame.plan.settings
    seconds = settings.slo_windows.get(length, settings.window)
    if length == "extended":
        plain, extended = (frame.rolling.windows(stream, kind).first[at] for kind in ("plain", "extended"))
        seconds += int(plain - extended) * frame.plan.step
    return formats.roughly(seconds)


def over_the_last(frame: Frame, stream: Stream, length: Length, at: int) -> str:
    """Return a phrase to put after a figure, such as ` over the last 24h`."""
    spelled = _spelled_length(frame, stream, length, at)
    return f" over the last {spelled}" if spelled else ""


def opened_with(phrase: str, sentence: str) -> str:
    """Begin a sentence with a phrase of `over_the_last`, if there is one."""
    if not phrase:
        return sentence
    return f"{formats.capitalized(phrase.strip())}, {sentence[:1].lower()}{sentence[1:]}"


def naming_the_window(frame: Frame, stream: Stream, length: Length, at: int) -> str:
    """Return a phrase such as `, fast window of 3h`, to end a bracket with."""
    spelled = _spelled_length(frame, stream, length, at)
    return f", {length} window of {spelled}" if spelled else ""


def also_changed(frame: Frame, at: int) -> str:
    """Return the lead-in of a list of columns that drifted."""
    return f"Also changed{over_the_last(frame, PREDICTIONS, 'extended', at)}"
