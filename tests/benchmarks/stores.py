"""Puts workloads into each engine. Parquet files and PostgreSQL's data are kept between runs."""

from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tests.benchmarks.measuring import ENVIRONMENT, note
from tests.benchmarks.workloads import DAY, NOW, REFERENCE
from tests.stack import engines, servers

_POSTGRES_TYPES = {"DOUBLE": "float8", "VARCHAR": "text"}
_TIMES = {"": "created_at", "_reviews": "reviewed_at"}
_CHUNK_ROWS = 500_000


class Stores(ExitStack):
    """Servers start when they are first needed, and end with this."""

    def __init__(self, cache):
        super().__init__()
        self.cache = cache
        cache.mkdir(parents=True, exist_ok=True)
        self.scratch = Path(self.enter_context(TemporaryDirectory(dir=cache)))
        self._databases = {}
        self._loaded = set()

    def place(self, engine, workload):
        """The database's URL, and the config keys for the predictions and for the reviews."""
        files = self.parquet(workload)
        if engine == "files":
            return None, {"file": str(files[""])}, {"file": str(files["_reviews"])}
        if (engine, workload) not in self._loaded:
            for suffix, path in files.items():
                load = self._copy_to_postgres if engine == "postgres" else self._load
                load(engine, workload.name + suffix, path, (_TIMES[suffix], workload.id))
            self._loaded.add((engine, workload))
        url = self.postgres.url() if engine == "postgres" else self._databases[engine].url
        return url, {"table": workload.name}, {"table": f"{workload.name}_reviews"}

    def part(self, workload, name):
        self.parquet(workload)
        return self.cache / workload.name / f"part-{name}.parquet"

    def parquet(self, workload):
        folder = self.cache / workload.name
        if not folder.exists():
            note(f"generating {workload}")
            draft = self.scratch / workload.name
            draft.mkdir()
            with duckdb.connect() as duck:
                for name, sql in workload.parts.items():
                    duck.execute(f"COPY ({sql}) TO '{draft}/part-{name}.parquet'")
                reviews = workload.reviews_sql(draft / "part-*.parquet")
                duck.execute(f"COPY ({reviews}) TO '{draft}/reviews.parquet'")
            draft.rename(folder)
        return {"": folder / "part-*.parquet", "_reviews": folder / "reviews.parquet"}

    @cached_property
    def postgres(self):
        # These make loading quicker. What bears on reading stays at PostgreSQL's defaults.
        loading = {"wal_level": "minimal", "max_wal_senders": 0, "maintenance_work_mem": "512MB"}
        server = self.enter_context(servers.postgres_server(self.cache / "postgres", **loading))
        self.callback(server.stop)
        ENVIRONMENT["BENCH_POSTGRES_PID"] = str(server.process.pid)
        return server

    def _copy_to_postgres(self, _engine, table, path, indexed):
        with self.postgres.connect() as connection, duckdb.connect() as duck:
            if _exists(connection, table):
                return
            note(f"loading {table} into postgres")
            rows = duck.read_parquet(str(path))
            types = (_POSTGRES_TYPES.get(str(kind), str(kind)) for kind in rows.types)
            columns = ", ".join(f"{name} {kind}" for name, kind in zip(rows.columns, types, strict=True))
            staged = self.scratch / "rows.csv"
            rows.write_csv(str(staged), header=False)
            with connection.transaction(), staged.open("rb") as text:
                connection.execute(f"CREATE TABLE {table} ({columns})")
                with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, FREEZE)") as copy:
                    while block := text.read(1 << 20):
                        copy.write(block)
                for column in indexed:
                    connection.execute(f"CREATE INDEX ON {table} ({column})")
                connection.execute(f"ANALYZE {table}")
            staged.unlink()

    def _load(self, engine, table, path, indexed):
        if engine not in self._databases:
            self._databases[engine] = self._open(engine)
        database = self._databases[engine]
        note(f"loading {table} into {engine}")
        with duckdb.connect() as duck:
            rows = duck.read_parquet(str(path))
            for offset in range(0, len(rows), _CHUNK_ROWS):
                database.load(table, rows.limit(_CHUNK_ROWS, offset).fetchnumpy())
        if engine != "trino":
            for column in indexed:
                database.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
            database.execute(f"ANALYZE {'TABLE' if engine == 'mariadb' else ''} {table}")

    def _open(self, engine):
        if engine == "sqlite":
            return engines.SQLiteDatabase(self.scratch)
        if engine == "mariadb":
            return engines.MariaDatabase(self.enter_context(servers.mariadb_server()))
        return engines.TrinoDatabase(self.enter_context(servers.trino_server(4096, quick_start=False)))

    def embeddings(self, rows, reference_rows, dimensions):
        """A PostgreSQL table with a real[] column. Its vectors repeat, which saves time only here."""
        table, distinct = f"embeddings_{rows}_{reference_rows}_{dimensions}", min(4999, rows)
        with closing(self.postgres.connect()) as connection:
            if not _exists(connection, table):
                note(f"loading {table} into postgres")
                connection.execute(f"""
                    SELECT setseed(0);
                    CREATE TEMPORARY TABLE pool AS
                        SELECT n % {distinct} AS n, array_agg(random()::real) AS vector
                        FROM generate_series(1, {distinct * dimensions}) AS n GROUP BY 1;
                    CREATE INDEX ON pool (n);
                    CREATE TABLE {table} AS
                        SELECT id, (SELECT vector FROM pool WHERE n = id % {distinct}), to_timestamp(
                            CASE WHEN id < {reference_rows}
                            THEN {REFERENCE[0]} + {DAY}.0 * id / {reference_rows}
                            ELSE {NOW - DAY} + {DAY}.0 * (id - {reference_rows}) / {rows} END) AS created_at
                        FROM generate_series(0, {reference_rows + rows - 1}) AS id;
                    CREATE INDEX ON {table} (created_at);
                    ANALYZE {table}""")
        return table


def _exists(connection, table):
    return connection.execute("SELECT to_regclass(%s)", [table]).fetchone()[0] is not None
