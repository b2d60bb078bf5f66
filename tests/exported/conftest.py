import sqlite3

import duckdb
import pytest

TYPES = {float: "DOUBLE PRECISION", int: "BIGINT", bool: "BOOLEAN", str: "TEXT"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    """A real database, with an empty schema."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, rows, table="cases", **types):
        """Each column has the type of its first value, unless it is named."""
        names, mark = list(rows[0]), "%s" if self.dialect == "postgres" else "?"
        first = {name: next(row[name] for row in rows if row[name] is not None) for name in names}
        columns = (
            f"{quoted(name)} {types.get(name) or TYPES[type(first[name])]}" for name in names
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TABLE {quoted(table)} ({', '.join(columns)})")
        values = ", ".join([f"({', '.join([mark] * len(names))})"] * len(rows))
        cells = [row[name] for row in rows for name in names]
        self.connection.execute(f"INSERT INTO {quoted(table)} VALUES {values}", cells)

    def run(self, sql):
        """The rest of each row, by its first cell."""
        return {key: rest for key, *rest in self.connection.execute(sql).fetchall()}


@pytest.fixture(
    scope="module", params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.slow)]
)
def engine(request):
    if request.param == "postgres":
        url = request.getfixturevalue("postgres")()
        connection = pytest.importorskip("psycopg").connect(url, autocommit=True)
    else:
        connection = {"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
    yield Engine(request.param, connection)
    connection.close()
