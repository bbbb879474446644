"""Published advice is the same wherever the config lies. A reader's copy says which config is meant."""

import re
import shlex
from pathlib import Path

from drift_exporter.monitor.wording.words import monitor_option

_COMMAND = re.compile(r"\bdrift-exporter (?:backfill|backtest|check|freeze|metrics|report|sample)\b")


def ready_to_paste(text: str, config: Path | None, monitor: str | None = None) -> str:
    """Return the text with each command in it told of the config, and of the monitor if it names none."""

    def completed(command: re.Match[str]) -> str:
        words = [command[0]]
        if config:
            words += ["-c", shlex.quote(str(config.absolute()))]
        if monitor and not text.startswith(" -m ", command.end()):
            words.append(monitor_option(monitor))
        return " ".join(words)

    return _COMMAND.sub(completed, text)
