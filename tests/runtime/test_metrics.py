import os

import pytest
from prometheus_client.parser import text_string_to_metric_families

from distrep.errors import InputError
from distrep.runtime.records import InputRecord, Metric, Summary
from tests.runtime.jobs import empty_job, publish

SUCCESS = "distrep_last_success_timestamp_seconds"


def gauges(path, command="rank"):
    families = text_string_to_metric_families(path.read_text())
    samples = [sample for family in families for sample in family.samples]
    return {sample.name: sample.value for sample in samples if sample.labels["command"] == command}


def test_metrics_describe_the_last_success(tmp_path):
    path = tmp_path / "distrep.prom"
    run = publish(out=tmp_path / 'a "b"', metrics_file=path)
    families = text_string_to_metric_families(path.read_text())
    samples = {family.name: family.samples[0] for family in families}
    assert samples.pop("distrep_last_success_timestamp_seconds").value == pytest.approx(
        path.stat().st_mtime, abs=30
    )
    assert samples["distrep_rows_skipped"].labels["reason"] == "invalid"
    assert {name: sample.value for name, sample in samples.items()} == {
        "distrep_duration_seconds": run.stored_summary()["run"]["seconds"],
        "distrep_rows_read": 12,
        "distrep_rows_used": 10,
        "distrep_rows_skipped": 2,
    }
    with pytest.raises(InputError, match="--metrics-file"):
        publish(metrics_file=tmp_path / "missing/distrep.prom")


def test_a_backfill_does_not_refresh_the_metrics(tmp_path):
    options = {"out": tmp_path, "metrics_file": tmp_path / "m.prom"}
    publish(**options)
    before = gauges(options["metrics_file"])
    os.utime(tmp_path / "latest.json", (1000, 1000))
    publish(**options, as_of="2020-01-01")
    assert gauges(options["metrics_file"]) == before | {SUCCESS: 1000}


def test_another_command_leaves_the_rankings_metrics_as_they_are(tmp_path):
    options = {"out": tmp_path, "metrics_file": tmp_path / "m.prom"}
    publish(**options)
    before = gauges(options["metrics_file"])
    publish(**options, command="audit")
    assert gauges(options["metrics_file"]) == before
    assert gauges(options["metrics_file"], "audit")[SUCCESS] > before[SUCCESS]


def test_a_summary_can_add_gauges(tmp_path):
    class Screened(Summary):
        def metrics(self):
            return [*super().metrics(), Metric("incidents", "Incidents found.", 3)]

    with empty_job(metrics_file=tmp_path / "m.prom") as job:
        rows = InputRecord(rows=1, used=1, skipped={}, sources=[])
        job.publish(Screened(command="rank", run=job.record(), input=rows), str)
    assert gauges(tmp_path / "m.prom")["distrep_incidents"] == 3
