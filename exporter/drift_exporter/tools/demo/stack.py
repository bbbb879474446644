"""The demo's messages go through a real Prometheus and Alertmanager to the inbox."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Thread

import uvicorn

from drift_exporter.programs import HOST, Program, find_program, free_port
from drift_exporter.report.html import Story
from drift_exporter.serve.server import bind, host_and_port
from drift_exporter.tools.demo.inbox import PAGER_KEY, create_app
from drift_exporter.tools.init.stack import ROUTES, Links, Wiring, secret_file, stack_files
from drift_exporter.tools.init.writing import create

_WHY = "demo --stack runs Prometheus and Alertmanager"


def find_programs() -> tuple[str, str]:
    # Debian has the second name.
    return find_program(_WHY, "prometheus"), find_program(_WHY, "alertmanager", "prometheus-alertmanager")


@contextmanager
def running_stack(folder: Path, exporter: str, story: Callable[[], Story | None]) -> Iterator[dict[str, str]]:
    """It gives the address of each part, by name."""
    prometheus, alertmanager = find_programs()
    with ExitStack() as running:
        inbox, port = running.enter_context(_inbox(story)), free_port()
        wiring = Wiring(folder, folder / "{}", exporter, f"{HOST}:{port}", "2s", f"{inbox}/pager")
        files = stack_files(Links(f"http://{exporter}", "none"), wiring)
        secrets = {"chat_url": f"{inbox}/chat", "pager_key": PAGER_KEY}
        for name, text in (
            files | {str(secret_file(wiring, key)): one for key, one in secrets.items()}
        ).items():
            create(folder / name, text.encode())
        routing = [
            alertmanager,
            f"--config.file={folder / ROUTES}",
            f"--storage.path={folder / 'alertmanager/data'}",
            f"--web.external-url=http://{wiring.alertmanager}",
            "--cluster.listen-address=",
        ]
        running.enter_context(closing(Program(routing, folder / "alertmanager.log", port)))
        scraping = [
            prometheus,
            f"--config.file={folder / 'prometheus/prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'prometheus/data'}",
            # What fires before Prometheus has found Alertmanager is lost until it is sent again.
            "--rules.alert.resend-delay=10s",
        ]
        scraper = running.enter_context(closing(Program(scraping, folder / "prometheus.log")))
        yield {
            "Inbox": inbox,
            "Prometheus": f"http://{scraper.address}",
            "Alertmanager": f"http://{wiring.alertmanager}",
        }


@contextmanager
def _inbox(story: Callable[[], Story | None]) -> Iterator[str]:
    config = uvicorn.Config(
        create_app(story=story), log_config=None, log_level="error", lifespan="off", ws="none"
    )
    server = uvicorn.Server(config)
    with bind(f"{HOST}:0") as bound:
        serving = Thread(target=server.run, args=([bound],), name="inbox", daemon=True)
        address = f"http://{host_and_port(bound)}"
        serving.start()
        try:
            yield address
        finally:
            server.should_exit = True
            serving.join(5)
