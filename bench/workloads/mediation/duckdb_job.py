"""Do the mediation job on DuckDB, and print the seconds it took.

Usage: duckdb_job.py WORK_FOLDER

It keeps no state, moves no file and writes no statistics. Starting Python is not timed.
"""

import os
import sys
import time

import duckdb

CALLS = {
    "call_id": "VARCHAR",
    "region": "VARCHAR",
    "caller": "BIGINT",
    "called": "BIGINT",
    "started": "VARCHAR",
    "seconds": "INTEGER",
    "kind": "VARCHAR",
    "cell": "INTEGER",
    "cause": "INTEGER",
}
ACCOUNTS = {"caller": "BIGINT", "account": "VARCHAR", "plan": "VARCHAR"}


def main() -> None:
    work = sys.argv[1]
    connection = duckdb.connect(config={"threads": len(os.sched_getaffinity(0)), "autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar=false")
    # Repeats are whole copies, so DuckDB may keep any one of them, which spares it ordering the calls.
    query = f"""
        COPY (
            SELECT calls.*, account, plan
            FROM (
                SELECT DISTINCT ON (region, call_id) *
                FROM read_csv('{work}/in/*.csv', header=true, auto_detect=false, columns={CALLS})
                WHERE region IN ('north', 'south', 'east', 'west')
            ) AS calls
            JOIN read_csv('{work}/accounts.csv', header=true, auto_detect=false, columns={ACCOUNTS}) USING (caller)
        ) TO '{work}/out' (FORMAT csv, PARTITION_BY (region), WRITE_PARTITION_COLUMNS true)"""
    start = time.perf_counter()
    connection.execute(query)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
