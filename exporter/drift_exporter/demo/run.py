"""The help desk and the exporter run in one process, and share nothing but the database."""

import json
import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from drift_exporter.demo.player import Player
from drift_exporter.demo.story import CHAPTERS, WINDOW
from drift_exporter.demo.tables import Tables
from drift_exporter.shipped import STACK

URL_VARIABLE = "DATABASE_URL"
_STEP = 2


def config_text(speed: float = 1, url: str | None = None) -> str:
    """drift.yml is edited as text, to keep its comments. Without `url`, it takes one from the environment."""
    text = (STACK / "exporter/drift.yml").read_text(encoding="utf-8")
    if url is not None:
        text = text.replace(f"${{{URL_VARIABLE}}}", json.dumps(url, ensure_ascii=False))
    if speed != 1:
        step = max(1, round(_STEP / speed))
        window = step * round(WINDOW / speed / step)
        text = text.replace(f"window: {WINDOW}s", f"window: {window}s\n    step: {step}s")
        text = text.replace(f"refresh: {_STEP}s", f"refresh: {step}s")
    return text


def run(chapter: str, speed: float, url: str | None, listen: str | None, say: Callable[[str], None]) -> None:
    """The story plays until interrupted. The exporter serves too, if it has an address to listen on."""
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="drift-demo-") as folder:
        config = Path(folder, "drift.yml")
        if url is None:
            url = f"sqlite:///{Path(folder, 'helpdesk.sqlite')}"
            config.write_text(config_text(speed, url), encoding="utf-8")
        else:
            # It may hold a password, so it stays out of the file.
            os.environ[URL_VARIABLE] = url
            config.write_text(config_text(speed), encoding="utf-8")
        with closing(Tables(url)) as tables:
            player = Player(tables, CHAPTERS[chapter], speed, say)
            say("A help desk's assistant routes tickets, and agents review half of them a little later.")
            say(f"Its config is {config}, until you stop the demo with Ctrl-C.")
            if listen is None:
                player.play(Event())
            else:
                _play_and_serve(player, config, listen)


def _play_and_serve(player: Player, config: Path, listen: str) -> None:
    from drift_exporter.serve.server import run as serve

    stop = Event()
    playing = Thread(target=player.play, args=(stop,), name="help desk", daemon=True)
    playing.start()
    try:
        serve(config, listen)
    finally:
        stop.set()
        playing.join(5)
