"""The real command, with a clock that gains a minute at each refresh: hurried START ARGUMENTS..."""

import sys
import time
from types import SimpleNamespace

from drift_exporter.cli.main import main
from drift_exporter.monitor import runner


def hurry(now):
    refresh = runner.Monitor.refresh

    def a_minute_later(monitor, _):
        nonlocal now
        now += 60
        return refresh(monitor, now)

    runner.Monitor.refresh = a_minute_later
    runner.time = SimpleNamespace(time=lambda: now, monotonic=time.monotonic)


if __name__ == "__main__":
    hurry(int(sys.argv.pop(1)))
    main()
