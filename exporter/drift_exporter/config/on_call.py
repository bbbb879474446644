"""Who hears of a monitor's alerts, and where their links lead."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from drift_exporter.config.base import Section
from drift_exporter.config.values import Instant, Name

SET_BY_THE_RULES = (
    "alertname",
    "alertstate",
    "finding",
    "incident",
    "monitor",
    "page",
    "same_incident",
    "severity",
    "subject",
    "tier",
)
OF_ONE_REPLICA = ("container", "endpoint", "instance", "job", "node", "pod", "pod_template_hash")
"""The rules drop these, so that replicas give one alert."""


def web_address(text: str) -> str:
    """Chat would take a space, a bar or an angle bracket for the end of the link."""
    if not (re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", text) and text.isprintable()):
        raise ValueError("must be a web address without a space or a password, such as https://example.com/a")
    if mark := re.search(r"""[<>|"`\\{}]""", text):
        raise ValueError(f"must not hold {mark[0]}; write it as %{ord(mark[0]):X}")
    return text


def _label_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError("a label's name has only letters, digits and _, and starts with a letter")
    if name == "page":
        raise ValueError("is set by `page: false` on the monitor")
    if name in SET_BY_THE_RULES + OF_ONE_REPLICA:
        raise ValueError("is a label that Prometheus or the rules set; choose another name")
    return name


WebAddress = Annotated[str, Field(max_length=900), AfterValidator(web_address)]
AlertLabels = Annotated[dict[Annotated[Name, AfterValidator(_label_name)], Name], Field(max_length=10)]


class Mute(Section):
    until: Instant
    """The mute ends by itself at this time."""
    reason: Name
