"""The last success as a text file for the Prometheus node exporter.

A failure leaves the file alone, so one alert on its age covers every way of not publishing.
"""

import os
import time

from distrep.errors import InputError
from distrep.runtime.records import Summary


def check_metrics_path(path: str) -> None:
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InputError(f"Cannot write --metrics-file {path}. Name a file in a local folder.")


def write_metrics(path: str, summary: Summary, out: str) -> None:
    from prometheus_client import CollectorRegistry, Gauge, write_to_textfile

    registry = CollectorRegistry()
    job = {"command": summary.command, "out": out}
    for name, meaning, value in (
        ("last_success_timestamp_seconds", "When a run was last published.", time.time()),
        ("duration_seconds", "How long that run took.", summary.run.seconds),
        ("rows_read", "Rows in its input.", summary.input.rows),
        ("rows_used", "Rows that it used.", summary.input.used),
    ):
        Gauge(f"distrep_{name}", meaning, job, registry=registry).labels(**job).set(value)
    skipped = Gauge(
        "distrep_rows_skipped", "Rows that it skipped.", [*job, "reason"], registry=registry
    )
    for reason, rows in summary.input.skipped.items():
        skipped.labels(**job, reason=reason).set(rows)
    write_to_textfile(path, registry)
