"""Times the exporter, and prints Markdown tables. docs/performance.md quotes some. Needs Linux."""

import argparse
import compileall
import os
import platform
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

import drift_exporter
from tests.benchmarks import advised, buckets, commands, folders, grids, light, models, targets
from tests.benchmarks.bench import Bench
from tests.benchmarks.measuring import note
from tests.benchmarks.stores import Stores

SECTIONS = {
    "advised": advised.advised,
    "slices": advised.slices,
    "light": light.light,
    "targets": targets.targets,
    "sizes": grids.sizes,
    "models": models.models,
    "estimates": models.estimates,
    "files": folders.files,
    "buckets": buckets.buckets,
    "commands": commands.commands,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every row count")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir(), "drift-exporter-bench"),
        help="keeps several GB of generated data between runs (default: %(default)s)",
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(
        f"Measured on {len(os.sched_getaffinity(0))} cores ({platform.machine()}) with Python "
        f"{platform.python_version()}, at scale {options.scale:g}. The load average at the start was "
        f"{os.getloadavg()[0]:.1f}.\n"
    )
    # An install does this, as it did for the peers; an editable one does not.
    compileall.compile_dir(drift_exporter.__path__[0], quiet=1)
    with Stores(options.cache.resolve()) as stores:
        bench = Bench(stores, options.scale)
        for name in options.sections or SECTIONS:
            note(f"section {name}")
            try:
                bench.cells(partial(SECTIONS[name], bench), 0)
            except pytest.skip.Exception as missing:
                note(f"section {name} cannot run: {missing}")
                bench.failed = True
    note("some measurements failed" if bench.failed else "done")
    return int(bench.failed)


if __name__ == "__main__":
    sys.exit(main())
