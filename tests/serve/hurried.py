"""This serves with a clock that gains a minute at each refresh: hurried START serve -c CONFIG --listen AT"""

import signal
import sys
from argparse import ArgumentParser
from pathlib import Path

from drift_exporter.serve import server
from drift_exporter.serve.runner import Clock


class Hurried(Clock):
    def __init__(self, start):
        self.time = start

    def now(self):
        return self.time

    def wait(self, wake, seconds):
        self.time += 60
        return super().wait(wake, seconds)


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("-c", "--config", type=Path, default="drift.yml")
    parser.add_argument("--listen")
    options = parser.parse_args(sys.argv[3:])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server.run(options.config, options.listen, Hurried(int(sys.argv[1])))
