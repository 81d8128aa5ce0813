"""Run a join on DuckDB or Polars, and print the seconds it took.

Usage: run_join.py ENGINE WORKLOAD LEFT RIGHT OUTPUT

The columns' types are given, so that nothing is inferred. Neither engine is asked to
put its results in order, and every call has one start and at most one stop, so
neither has to choose among partners. Starting Python and loading the engine are not timed.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

QUERIES = {
    "join-asof": """SELECT usage.*, rates FROM {left} usage ASOF JOIN {right} rates
        ON usage.device = rates.device AND usage.timestamp >= rates.timestamp
        WHERE usage.timestamp - rates.timestamp <= 60000""",
    "join-within": """SELECT starts.*, stops FROM {left} starts JOIN {right} stops
        ON starts.call = stops.call AND abs(starts.timestamp - stops.timestamp) <= 120000""",
}


def column_types(path: str, text: Any, integer: Any) -> dict[str, Any]:
    with open(path, encoding="utf-8") as file:
        return {name: text if isinstance(value, str) else integer for name, value in json.loads(file.readline()).items()}


def duckdb_job(workload: str, left: str, right: str, output: str) -> Callable[[], object]:
    import duckdb

    def reader(path: str) -> str:
        return f"read_json('{path}', format='newline_delimited', columns={column_types(path, 'VARCHAR', 'BIGINT')})"

    connection = duckdb.connect(config={"threads": len(os.sched_getaffinity(0)), "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar=false; SET preserve_insertion_order=false")
    # It takes a JSON file to be tiny, and would compare every pair of rows.
    connection.execute("SET asof_loop_join_threshold=0")
    query = QUERIES[workload].format(left=reader(left), right=reader(right))
    return lambda: connection.execute(f"COPY ({query}) TO '{output}' (FORMAT json)")


def polars_job(workload: str, left: str, right: str, output: str) -> Callable[[], object]:
    import polars as pl

    lefts, rights = (pl.scan_ndjson(path, schema=column_types(path, pl.String, pl.Int64)) for path in (left, right))
    if workload == "join-asof":
        rates = rights.select("timestamp", "device", rates=pl.struct(pl.all()))
        pairs = lefts.join_asof(rates, on="timestamp", by="device", tolerance=60000, check_sortedness=False).drop_nulls("rates")
    else:
        stops = rights.select("call", stops=pl.struct(pl.all()))
        pairs = lefts.join(stops, on="call").filter((pl.col("timestamp") - pl.col("stops").struct.field("timestamp")).abs() <= 120000)
    return lambda: pairs.sink_ndjson(output, maintain_order=False)


def main() -> None:
    engine, *arguments = sys.argv[1:]
    job = (duckdb_job if engine == "duckdb" else polars_job)(*arguments)
    start = time.perf_counter()
    job()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
