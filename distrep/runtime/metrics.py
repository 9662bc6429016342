"""A command's current run, as a text file for the Prometheus node exporter.

Its timestamp moves only when a new run becomes current, so one alert on its age covers every way
of not publishing.
"""

from contextlib import suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, write_to_textfile
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.parser import text_string_to_metric_families

from distrep.runtime.records import Metric, Summary


def write_metrics(path: str, summary: Summary, out: str, current_since: float) -> None:
    gauges, job = _Gauges(), {"command": summary.command, "out": out}
    gauges.keep_other_commands(path, summary.command)
    since = Metric("last_success_timestamp_seconds", "When a run became current.", current_since)
    for metric in (since, *summary.metrics()):
        gauges.add(metric, job)
    for reason, rows in summary.input.skipped.items():
        gauges.add(Metric("rows_skipped", "Rows that it skipped.", rows), job | {"reason": reason})
    registry = CollectorRegistry()
    registry.register(gauges)
    write_to_textfile(path, registry)


class _Gauges:
    def __init__(self) -> None:
        self._families: dict[str, GaugeMetricFamily] = {}

    def add(self, metric: Metric, labels: dict[str, str]) -> None:
        name = f"distrep_{metric.name}"
        family = self._families.setdefault(name, GaugeMetricFamily(name, metric.help))
        family.add_sample(name, labels, metric.value)

    def keep_other_commands(self, path: str, command: str) -> None:
        """An audit that shares the file must not hide a ranking that has gone stale."""
        with suppress(FileNotFoundError, ValueError):
            for family in text_string_to_metric_families(Path(path).read_text("utf-8")):
                name = family.name.removeprefix("distrep_")
                for sample in family.samples:
                    if sample.labels.get("command", command) != command:
                        self.add(Metric(name, family.documentation, sample.value), sample.labels)

    def collect(self) -> list[GaugeMetricFamily]:
        return list(self._families.values())
