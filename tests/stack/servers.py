"""Real servers for tests and benchmarks: on free loopback ports, in temporary folders, as root or not.

Each `*_server` is a context manager that yields a started `Server`, with `address`, `port`, `log`,
`stop()`, `kill()` and `start()`. tests/conftest.py wraps them in fixtures.
"""

from tests.stack.bucket_server import s3_server
from tests.stack.database_servers import (
    firebird_server,
    mariadb_server,
    pgbouncer_server,
    postgres_server,
    standby_server,
    trino_server,
)
from tests.stack.monitoring_servers import alertmanager_server, prometheus_server
from tests.stack.processes import Server, free_port, require, wait_for

__all__ = [
    "Server",
    "alertmanager_server",
    "firebird_server",
    "free_port",
    "mariadb_server",
    "pgbouncer_server",
    "postgres_server",
    "prometheus_server",
    "require",
    "s3_server",
    "standby_server",
    "trino_server",
    "wait_for",
]
