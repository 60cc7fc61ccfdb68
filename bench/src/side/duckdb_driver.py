"""Runs each line of its input on DuckDB in memory.

A reply is a line with the nanoseconds taken, a line with the number of rows, and the rows, with tabs between values.
"""

import sys
import time

import duckdb  # type: ignore[import-not-found, unused-ignore]


def text(value: object) -> str:
    """A tilde marks a float, which need not equal an exact answer in its last digits."""
    if value is None:
        return "NULL"
    return f"~{value}" if isinstance(value, float) else str(value)


def main() -> None:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    for sql in sys.stdin:
        start = time.perf_counter_ns()
        rows = database.execute(sql).fetchall()
        taken = time.perf_counter_ns() - start
        print(taken, len(rows), *("\t".join(map(text, row)) for row in rows), sep="\n", flush=True)


main()
