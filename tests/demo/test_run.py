"""The command itself, as a process."""

import re
import sys
from pathlib import Path

from tests.stack.monitoring_servers import HttpServer
from tests.stack.servers import free_port, wait_for


def test_the_demo_serves_its_story_and_cleans_up(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "drift_exporter", "demo", "--chapter", "french"]
    with HttpServer([*command, "--listen", f"127.0.0.1:{port}"], tmp_path, port) as demo:
        wait_for(lambda: 'drift_up{monitor="ticket_assistant"} 1' in demo.get("/metrics").text, 120)
        config = Path(re.search(r"Its config is (.*drift\.yml)", demo.log)[1])
        assert config.exists()
        demo.stop()
        assert demo.process.returncode == 0
        assert "Chapter: french" in demo.log
        assert not config.parent.exists()
