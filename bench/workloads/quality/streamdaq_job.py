"""Checks each unit of each plant with streamdaq: streamdaq_job.py INPUT OUTPUT.

streamdaq 2.0.3's Task cannot group, so its checks are applied here to a grouped
window, in the stages in which a Task applies them. It prints the seconds that
the run took, leaving out imports and the removal of Pathway's own columns.
"""

import json
import sys
import time
from pathlib import Path

import pathway as pw
from streamdaq.checks import WindowDataQualityCheck
from streamdaq.measures import Count, Mean, StandardDeviation

CHECKS = [
    WindowDataQualityCheck("reading_count", Count("temperature")),
    WindowDataQualityCheck("enough_readings", Count("temperature"), ">= 6"),
    WindowDataQualityCheck("mean_temperature", Mean("temperature")),
    WindowDataQualityCheck("stable_temperature", StandardDeviation("temperature"), "<= 2"),
]


def main(source: str, output: Path) -> None:
    schema = pw.schema_from_types(timestamp=int, plant=str, unit_id=str, temperature=float)
    readings = pw.io.jsonlines.read(source, schema=schema, mode="static")
    readings = readings.with_columns(group=pw.make_tuple(readings.plant, readings.unit_id))
    rows = readings.windowby(
        readings.timestamp,
        window=pw.temporal.tumbling(duration=60_000),
        behavior=pw.temporal.exactly_once_behavior(shift=1_000),
        instance=readings.group,
    ).reduce(
        window_start=pw.this._pw_window_start,
        window_end=pw.this._pw_window_end,
        plant=pw.this._pw_instance[0],
        unit_id=pw.this._pw_instance[1],
        **{name: reducer for check in CHECKS for name, reducer in check.get_reduce_kwargs().items()},
    )
    for stage in (WindowDataQualityCheck.get_measurement_expression, WindowDataQualityCheck.get_assessment_expression):
        rows = rows.with_columns(**{check.name: stage(check) for check in CHECKS if stage(check) is not None})
    columns = ["window_start", "window_end", "plant", "unit_id", *(check.name for check in CHECKS)]
    pw.io.jsonlines.write(rows.select(*(rows[name] for name in columns)), output)

    start = time.perf_counter()
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)
    print(time.perf_counter() - start)

    written = [json.loads(line) for line in output.read_text().splitlines()]
    output.write_text("".join(json.dumps({name: row[name] for name in columns}) + "\n" for row in written))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
