"""Run a workload's query on DuckDB or ClickHouse, and print the seconds it took.

Usage: run_sql.py ENGINE QUERY_FILE INPUT COLUMNS OUTPUT

The query reads `records`, whose columns are given so that nothing is inferred.
It writes MILLIS(x) for a time as milliseconds, and TIME(x) for the reverse.
Starting Python and loading the engine are not timed.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

# Each column's name, kind and a sample as JSON.
Columns = list[tuple[str, str, str]]
THREADS = len(os.sched_getaffinity(0))


def spell_times(query: str, columns: Columns, millis: str, back: str) -> str:
    if all(kind != "time" for _, kind, _ in columns):
        millis = back = r"(\1)"
    return re.sub(r"TIME\((\w+)\)", back, re.sub(r"MILLIS\((\w+)\)", millis, query))


def column_types(columns: Columns, types: dict[str, str]) -> dict[str, str]:
    """Spell each column's type. That of a nested column comes from its sample."""

    def type_of(sample: object) -> str:
        if isinstance(sample, dict):
            return types["object"].format(", ".join(f"{name} {type_of(member)}" for name, member in sample.items()))
        if isinstance(sample, list):
            return types["array"].format(type_of(sample[0]))
        return types["text" if isinstance(sample, str) else "integer"]

    return {name: type_of(json.loads(sample)) if kind == "json" else types[kind] for name, kind, sample in columns}


def duckdb_job(query: str, source: str, columns: Columns, output: str) -> Callable[[], object]:
    import duckdb

    types = {"text": "VARCHAR", "integer": "BIGINT", "float": "DOUBLE", "time": "TIMESTAMP"}
    spec = column_types(columns, types | {"optional": "VARCHAR", "object": "STRUCT({})", "array": "{}[]"})
    if source.endswith(".parquet"):
        reader = f"read_parquet('{source}')"
    elif source.endswith(".csv"):
        reader = f"read_csv('{source}', header=true, auto_detect=false, columns={spec})"
    else:
        reader = f"read_json('{source}', format='newline_delimited', columns={spec})"
    query = spell_times(query, columns, r"epoch_ms(\1)", r"epoch_ms(\1)")
    connection = duckdb.connect(config={"threads": THREADS, "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar=false")
    kind = Path(output).suffix[1:].replace("jsonl", "json")
    return lambda: connection.execute(f"CREATE VIEW records AS FROM {reader}; COPY ({query}) TO '{output}' (FORMAT {kind})")


def clickhouse_job(query: str, source: str, columns: Columns, output: str) -> Callable[[], object]:
    from chdb import session

    types = {"text": "String", "integer": "Int64", "float": "Float64", "time": "DateTime64(3, \\'UTC\\')"}
    types |= {"optional": "Nullable(String)", "object": "Tuple({})", "array": "Array({})"}
    spec = ", ".join(f"{name} {spelled}" for name, spelled in column_types(columns, types).items())
    reader = f"file('{source}', '{'CSVWithNames' if source.endswith('.csv') else 'JSONEachRow'}', '{spec}')"
    query = spell_times(query, columns, r"toUnixTimestamp64Milli(\1)", r"fromUnixTimestamp64Milli(\1, 'UTC')")
    connection = session.Session()
    connection.query(f"SET max_threads={THREADS}, output_format_json_quote_64bit_integers=0, date_time_input_format='best_effort'")
    connection.query(f"CREATE VIEW records AS SELECT * FROM {reader}")
    return lambda: connection.query(f"INSERT INTO FUNCTION file('{output}', 'JSONEachRow') {query}")


def main() -> None:
    engine, query_file, source, columns, output = sys.argv[1:]
    prepare = duckdb_job if engine == "duckdb" else clickhouse_job
    job = prepare(Path(query_file).read_text(encoding="utf-8"), source, json.loads(columns), output)
    start = time.perf_counter()
    job()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
