"""The help desk and the exporter run in one process, and share nothing but the database."""

import json
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from drift_exporter.shipped import STACK
from drift_exporter.tools.demo.player import Player
from drift_exporter.tools.demo.story import CHAPTERS, WINDOW
from drift_exporter.tools.demo.tables import Tables

URL_VARIABLE = "DATABASE_URL"
_STEP = 2
_SETTING = "A help desk's assistant routes tickets, and agents review half of them a little later."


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


def run(
    chapter: str,
    speed: float,
    url: str | None,
    bound: socket.socket | None,
    say: Callable[[str], None],
    *,
    stack: bool = False,
) -> None:
    """The story plays until interrupted. The exporter serves too, if it has a socket to listen on."""
    with (
        suppress(KeyboardInterrupt),
        TemporaryDirectory(prefix="drift-demo-") as folder,
        ExitStack() as running,
    ):
        config = Path(folder, "drift.yml")
        is_url_given = url is not None
        if url is None:
            url = f"sqlite:///{Path(folder, 'helpdesk.sqlite')}"
            config.write_text(config_text(speed, url), encoding="utf-8")
        else:
            # It may hold a password, so it stays out of the file.
            os.environ[URL_VARIABLE] = url
            config.write_text(config_text(speed), encoding="utf-8")
        player = Player(running.enter_context(closing(Tables(url))), CHAPTERS[chapter], speed, say)
        say(_SETTING)
        say(f"Its config is {config}, until you stop the demo with Ctrl-C.")
        if is_url_given:
            say(f"To run commands on it in another terminal, set {URL_VARIABLE} there to the same URL.")
        if bound is None:
            player.play(Event())
        else:
            _play_and_serve(player, config, bound, say, running if stack else None)


def _play_and_serve(
    player: Player, config: Path, bound: socket.socket, say: Callable[[str], None], stack: ExitStack | None
) -> None:
    from drift_exporter.report.html import Story
    from drift_exporter.serve.server import host_and_port
    from drift_exporter.serve.server import run as serve
    from drift_exporter.tools.demo.stack import running_stack

    links: dict[str, str] = {}

    def story() -> Story:
        now = player.chapter
        return Story(
            f"Demo, chapter: {now.name}",
            (_SETTING, now.happens, f"Expect: {now.expect}"),
            tuple(links.items()),
            config,
        )

    stop = Event()
    playing = Thread(target=player.play, args=(stop,), name="help desk", daemon=True)
    if stack:
        # A browser and Prometheus reach an exporter that listens everywhere on loopback.
        exporter = host_and_port(bound).replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
        links |= {"Monitors": f"http://{exporter}/"} | stack.enter_context(
            running_stack(config.parent, exporter, story)
        )
        say("\n".join(f"{name}: {address}" for name, address in links.items()))
    playing.start()
    try:
        serve(config, bound, story=story, reloads_on_hangup=False)
    finally:
        stop.set()
        playing.join(5)
