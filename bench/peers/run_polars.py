"""Run a workload's query on Polars, and print the seconds it took.

Usage: run_polars.py QUERY_FILE INPUT COLUMNS OUTPUT

The file defines query(records). Starting Python and loading Polars are not timed.
"""

import json
import runpy
import sys
import time

import polars as pl


def scan(source: str, columns: list[tuple[str, str, str]]) -> pl.LazyFrame:
    types = {"text": pl.String, "integer": pl.Int64, "float": pl.Float64}
    schema = {name: types[kind] for name, kind, _ in columns}
    if source.endswith(".parquet"):
        return pl.scan_parquet(source)
    if source.endswith(".csv"):
        return pl.scan_csv(source, schema=schema)
    return pl.scan_ndjson(source, schema=schema)


def main() -> None:
    query_file, source, columns, output = sys.argv[1:]
    query = runpy.run_path(query_file)["query"]
    start = time.perf_counter()
    result = query(scan(source, json.loads(columns)))
    if output.endswith(".parquet"):
        result.sink_parquet(output)
    else:
        result.sink_ndjson(output)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
