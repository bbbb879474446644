"""A finding is worded once. Chat, pages and dashboards all show these words."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from drift_exporter.monitor.wording.formats import capitalized, isolated, printable

EASING = "The latest numbers no longer show it. The alert ends by itself if they stay so."
LONGEST_LABEL_BYTES = 999

_BULLET = "\n• "
_QUOTED = re.compile("\x02([^\x02\x03]*)\x03")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\!]')


def quoted(text: str) -> str:
    """This marks text from the data or the config, which chat must not format."""
    return f"\x02{printable(text)}\x03"


def plain(text: str) -> str:
    return _QUOTED.sub(lambda found: isolated(found[1]), text)


def _for_chat(text: str) -> str:
    """Chat formats nothing in a code span, so quoted text becomes one that it cannot end."""
    return _QUOTED.sub(lambda found: "`{}`".format(isolated(found[1]).replace("`", "'") or "(empty)"), text)


def fitted(text: str) -> str:
    """This cuts text to what a label may hold, and leaves no code span open."""
    if len(text.encode(errors="replace")) <= LONGEST_LABEL_BYTES:
        return text
    kept = text.encode(errors="replace")[: LONGEST_LABEL_BYTES - 4].decode(errors="ignore")
    return kept + "…" + "`" * (kept.count("`") % 2)


def monitor_option(monitor: str) -> str:
    """Return the option that picks a monitor, with a name that a shell passes on as it is."""
    name = shlex.quote(monitor) if _SPECIAL_IN_DOUBLE_QUOTES.search(monitor) else f'"{monitor}"'
    return f"-m {name}"


def _sample(monitor: str, *options: str) -> str:
    return quoted(" ".join(["drift-exporter sample", monitor_option(monitor), *options]))


def sample_command(monitor: str) -> str:
    return f"{_sample(monitor)} lists the ids."


def wrong_answers_command(monitor: str, where: str = "") -> str:
    """People paste this into a shell, so a value from the data goes in only if no shell reads it as code."""
    chosen = ["--slice", shlex.quote(where)] * bool(re.fullmatch(r"\w[\w .,:/()=+-]*", where, re.ASCII))
    return f"{_sample(monitor, '--wrong', *chosen)} lists the wrong answers."


def bulleted(lead: str, items: Sequence[str]) -> str:
    return _BULLET.join([f"{lead}:", *items])


def with_the_rest_counted(items: Sequence[str], total: int) -> list[str]:
    """Return the first items of a list of `total`, and then how many more it has."""
    if total > len(items):
        return [*items, f"and {total - len(items)} more"]
    return [*items]


def _in_one_line(text: str) -> str:
    """Return text that may end in a bulleted list as a sentence."""
    lead, *items = text.split(_BULLET)
    return f"{lead} {'; '.join(items)}." if items else text


@dataclass(frozen=True)
class Words:
    summary: str
    what: str | Sequence[str] = EASING
    """This is a sentence, or the items of a list."""
    how_sure: str = ""
    action: str = ""
    quality: str | None = None
    """None leaves it to the signal that knows the model's quality."""
    details: Sequence[str] = ()
    """Each of these lines has a lead-in of its own."""
    lead: str = "What moved"
    against: str = "the reference"
    shown: Mapping[str, str] = field(default_factory=dict)
    """What its dashboard is to show: a `feature` or a `slice`."""

    @property
    def sentence(self) -> str:
        what = _in_one_line(self.what) if isinstance(self.what, str) else f"{'; '.join(self.what)}."
        return plain(f"{capitalized(self.summary)}. {capitalized(what)}".strip())

    @property
    def labels(self) -> dict[str, str]:
        """The lines of the description that do not fit in its label go on in `more`."""
        if isinstance(self.what, str):
            first = self.what if self.what == EASING else f"{self.lead}: {self.what}"
        else:
            first = bulleted(f"{self.lead}, against {self.against}", self.what)
        sure = [f"How sure: {self.how_sure}"] * bool(self.how_sure)
        lines = _for_chat("\n".join([first, *sure, *self.details])).split("\n")
        fit = len(lines)
        while fit > 1 and fitted(text := "\n".join(lines[:fit])) != text:
            fit -= 1
        labels = {
            "summary": plain(self.summary),
            "description": "\n".join(lines[:fit]),
            "quality": _for_chat(self.quality or ""),
            "action": _for_chat(self.action),
            "more": "\n".join(lines[fit:]),
        }
        return {name: fitted(text) for name, text in labels.items()}
