"""The nightly ranking as an Airflow 3 DAG. Copy this file to the DAG folder and set the paths.

distrep runs as a command from an environment of its own, so its libraries need not agree with
Airflow's. Relative paths in the job file start from FOLDER.
"""

import os
import subprocess
from datetime import UTC, datetime, timedelta

from airflow.sdk import dag, task

try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # Before Airflow 3.2. Later versions deprecate this place.
    from airflow.exceptions import AirflowFailException

DISTREP = os.environ.get("DISTREP_COMMAND", "/opt/distrep/bin/distrep")
FOLDER = os.environ.get("DISTREP_FOLDER", "/var/lib/distrep")
JOB_FILE = "jobs/nightly.toml"

NO_RETRY = {2: "The input or the settings are wrong.", 3: "The ranking failed a gate."}


def rank_as_of(time: datetime) -> None:
    command = [DISTREP, "rank", "--config", JOB_FILE, "--as-of", time.isoformat()]
    with subprocess.Popen(command, cwd=FOLDER) as process:
        try:
            code = process.wait()
        finally:
            process.terminate()  # If the task is stopped, distrep removes its working files.
    if code in NO_RETRY:
        raise AirflowFailException(f"{NO_RETRY[code]} The log above says how.")
    if code:
        raise subprocess.CalledProcessError(code, command)


@dag(schedule="30 2 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False)
def distrep_nightly():
    @task(retries=2, retry_delay=timedelta(minutes=10))
    def rank(dag_run=None):
        # With the run's own time, a retry or a backfill cannot displace a newer ranking.
        rank_as_of(dag_run.logical_date or dag_run.run_after)

    rank()


distrep_nightly()
