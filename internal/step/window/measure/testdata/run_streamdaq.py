"""Runs one streamdaq task over a file: run_streamdaq.py TASK INPUT OUTPUT.

TASK is JSON with a window, its parameters and the measures. streamdaq adds
_window to the name of OUTPUT.
"""

import json
import sys

import pathway as pw
from streamdaq import measures
from streamdaq.checks import WindowDataQualityCheck
from streamdaq.tasks import Task


def main(description: str, source: str, output: str) -> None:
    wanted = json.loads(description)
    schema = pw.schema_from_types(t=int, v=float, y=int, text=str, sparse=str | None)
    task = Task(
        name="comparison",
        input=lambda: pw.io.jsonlines.read(source, schema=schema, mode="static"),
        output=pw.io.jsonlines.write,
        output_kwargs={"filename": output},
        windowby_column="t",
    )
    checks = [
        WindowDataQualityCheck(f"m{i}", getattr(measures, m["Name"])(column=m["Field"], **(m["Params"] or {})))
        for i, m in enumerate(wanted["measures"])
    ]
    task.add_window_checks(*checks, window=getattr(pw.temporal, wanted["window"])(**wanted["params"]))
    task._pw_task_worker_function()


if __name__ == "__main__":
    main(*sys.argv[1:])
