"""Database servers, each in a temporary folder and tuned for speed over durability."""

import os
import signal
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import firebird.driver
import psycopg
import pymysql
import trino

from tests.stack.processes import Server, free_port, require, run, scratch_folder, unprivileged


class Postgres(Server):
    """The superuser `postgres` needs no password. Every other role does."""

    stop_signal = signal.SIGINT
    # SIGKILL would leave the backends, and their queries, running.
    kill_signal = signal.SIGQUIT
    not_ready = (psycopg.OperationalError,)

    def url(self, database="postgres"):
        return f"postgresql://postgres@{self.address}/{database}"

    def connect(self, database="postgres"):
        return psycopg.connect(self.url(database), autocommit=True, options="-c timezone=UTC")

    def is_ready(self):
        self.connect().close()
        return True


@contextmanager
def postgres_server(keep_in=None, **settings):
    """`keep_in` is a folder for data that should outlive the server."""
    programs = Path(require("initdb", "apt-get install postgresql")).resolve().parent
    account, port = unprivileged(), free_port()
    with scratch_folder("postgres", **account) as folder:
        data = keep_in or folder / "data"
        if not (data / "PG_VERSION").exists():
            data.mkdir(exist_ok=True)
            os.chown(data, account.get("user", -1), account.get("group", -1))
            options = ["-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync"]
            run([programs / "initdb", "-D", data, *options], cwd=folder, **account)
        (data / "pg_hba.conf").write_text(
            "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": port,
            "unix_socket_directories": "",
            "timezone": "UTC",
            "fsync": "off",
            "full_page_writes": "off",
            **settings,
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with Postgres([programs / "postgres", "-D", data, *flags], folder, port, **account) as server:
            yield server


@contextmanager
def standby_server(primary, **settings):
    """It follows the primary, and can only be read."""
    backup, account = Path(primary.command[0]).with_name("pg_basebackup"), unprivileged()
    with scratch_folder("standby", **account) as folder:
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        run([backup, "-d", primary.url(), "-D", folder / "data", *options], cwd=folder, **account)
        with postgres_server(folder / "data", **settings) as server:
            yield server


class MariaDB(Server):
    """`root` needs no password. Text has the usual collation, which ignores case and accents."""

    not_ready = (pymysql.OperationalError,)

    def url(self, database="mysql"):
        return f"mysql://root@{self.address}/{database}"

    def connect(self, database="mysql"):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="root",
            database=database,
            autocommit=True,
            ssl_disabled=True,
            init_command="SET time_zone = '+00:00'",
        )

    def is_ready(self):
        self.connect().close()
        return True


@contextmanager
def mariadb_server(*flags):
    how = "apt-get install mariadb-server"
    daemon, install = require("mariadbd", how), require("mariadb-install-db", how)
    account, port = unprivileged(), free_port()
    with scratch_folder("mariadb", **account) as folder:
        storage = [
            "--no-defaults",
            f"--datadir={folder / 'data'}",
            f"--tmpdir={folder}",
            "--innodb-log-file-size=32M",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-doublewrite=0",
            "--debug-no-sync",
            "--skip-name-resolve",
        ]
        setup = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        run([install, *storage, *setup], cwd=folder, **account)
        network = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder / 'socket'}"]
        command = [daemon, *storage, *network, "--character-set-server=utf8mb4", *flags]
        with MariaDB(command, folder, port, **account) as server:
            yield server


class Trino(Server):
    """One node with one catalog, `memory`, which cannot UPDATE or DELETE."""

    not_ready = (trino.exceptions.Error, trino.exceptions.HttpError)

    def url(self, schema="default"):
        return f"trino://tests@{self.address}/memory/{schema}"

    def connect(self, schema="default"):
        return trino.dbapi.connect(
            "127.0.0.1", self.port, user="tests", catalog="memory", schema=schema, timezone="UTC"
        )

    def is_ready(self):
        if "SERVER STARTED" not in self.log:
            return False
        # Reads fail until the node has discovered itself.
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("CREATE TABLE IF NOT EXISTS ready AS SELECT 1 AS x").fetchall()
            return cursor.execute("SELECT x FROM ready").fetchall()


@contextmanager
def trino_server(heap_mb=1536, quick_start=True):
    """`quick_start` turns off the JVM's optimising compiler, which short tests never earn back."""
    how = "micromamba create -p DIR -c conda-forge trino-server, and add DIR/bin to PATH"
    programs = Path(require("trino-server", how)).resolve().parent
    home = programs.parent / "opt/trino-server"
    port = free_port()
    with scratch_folder("trino") as folder:
        files = {
            "jvm.config": [
                f"-Xmx{heap_mb}m",
                "-XX:+UseSerialGC",
                "-Djdk.attach.allowAttachSelf=true",
                "-Dfile.encoding=UTF-8",
                "-Duser.timezone=UTC",
                *(["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"] if quick_start else []),
            ],
            "node.properties": [
                "node.environment=tests",
                "node.bind-ip=127.0.0.1",
                "node.internal-address=127.0.0.1",
            ],
            "config.properties": [
                f"http-server.http.port={port}",
                "http-server.log.enabled=false",
                f"discovery.uri=http://127.0.0.1:{port}",
                f"plugin.dir={folder / 'plugins'}",
                "query.max-history=10",
                "query.min-expire-age=10s",
            ],
            "catalog/memory.properties": [
                "connector.name=memory",
                f"memory.max-data-per-node={heap_mb // 2}MB",
            ],
        }
        (folder / "etc/catalog").mkdir(parents=True)
        for name, lines in files.items():
            (folder / "etc" / name).write_text("\n".join(lines) + "\n")
        # Loading one plugin in place of fifty saves most of the boot.
        (folder / "plugins").mkdir()
        (folder / "plugins/memory").symlink_to(home / "plugin/memory")
        launcher = [sys.executable, home / "bin/launcher.py"]
        command = [*launcher, "run", "--etc-dir", folder / "etc", "--data-dir", folder / "data"]
        with_its_java = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        with Trino(command, folder, port, env=with_its_java) as server:
            yield server


class Firebird(Server):
    """The project has no code for it. A database is a file in the server's folder."""

    def url(self, database):
        return f"firebird+firebird://sysdba:tests@{self.address}/{self.folder / database}?charset=UTF8"

    def connect(self, database, how=firebird.driver.connect):
        place = f"127.0.0.1/{self.port}:{self.folder / database}"
        return how(place, user="sysdba", password="tests", charset="UTF8")

    def create(self, database):
        self.connect(database, firebird.driver.create_database).close()


@contextmanager
def firebird_server():
    how = "apt-get install firebird3.0-server"
    daemon, shell, port = require("firebird", how), require("isql-fb", how), free_port()
    installed = next(Path("/usr/lib").glob("*/firebird/*/plugins")).parent
    with scratch_folder("firebird") as folder:
        for name in ("plugins", "intl", "firebird.msg"):
            (folder / name).symlink_to(installed / name)
        (folder / "databases.conf").touch()
        (folder / "firebird.conf").write_text(
            f"RemoteBindAddress = 127.0.0.1\nRemoteServicePort = {port}\nWireCrypt = Disabled\n"
            f"SecurityDatabase = {folder}/users.fdb\n"
        )
        env = {**os.environ, "FIREBIRD": str(folder), "FIREBIRD_LOCK": str(folder), "ISC_USER": "sysdba"}
        setup = f"CREATE DATABASE '{folder}/users.fdb'; CREATE USER sysdba PASSWORD 'tests'; COMMIT;"
        run([shell, "-bail", "-quiet"], input=setup, env=env)
        with Firebird([daemon], folder, port, env=env) as server:
            yield server


@contextmanager
def pgbouncer_server(postgres):
    """It pools by transaction, and has one connection to the server for all its clients."""
    account, port = unprivileged(), free_port()
    with scratch_folder("pgbouncer", **account) as folder:
        (folder / "users").write_text('"postgres" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        command = [require("pgbouncer", "apt-get install pgbouncer"), "pgbouncer.ini"]
        with Server(command, folder, port, **account) as server:
            yield server
