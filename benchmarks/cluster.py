"""Race two one-thread workers against two local threads, and count what an iteration moves."""

import json
from pathlib import Path

from distributed import Client, LocalCluster
from harness import Timing, arguments, conclude, log_of, rank, summary_of, typical


def sent(client: Client) -> int:
    """Bytes that the workers have sent so far, to each other and to the client."""
    totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    return sum(totals.values())


def tasks_of(timing: Timing) -> dict[str, int]:
    lines = (json.loads(line) for line in timing.stderr.splitlines())
    stages = [(line["stage"], line["tasks"]) for line in lines if line.get("event") == "stage"]
    return {"in all": sum(tasks for _, tasks in stages)} | {
        stage: tasks for stage, tasks in stages if stage in ("read", "build", "iteration 1")
    }


def race(log: Path, client: Client, repeats: int) -> dict[str, bool]:
    out, there = log.parent / "out", ("--scheduler", client.scheduler.address)
    rank(log, out, *there)  # Workers import the package once, as on a standing cluster.
    before = sent(client)
    rounds = [(rank(log, out, "--threads", 2), rank(log, out, *there)) for _ in range(repeats)]
    local, cluster = (typical(list(timings)) for timings in zip(*rounds, strict=True))
    summary = summary_of(out)
    passes = summary["convergence"]["iterations"] + 2  # The plain means, and the harmonized scores.
    moved = (sent(client) - before) / repeats / passes
    print(f"{log.name}: threads {local.seconds:.2f} s, cluster {cluster.seconds:.2f} s")
    print(f"  tasks: {tasks_of(cluster)}")
    print(f"  {summary['input']['items']:,} items; {moved / 1e6:.1f} MB sent by workers in a pass")
    ratio = cluster.seconds / local.seconds
    return {f"{log.name}: a cluster within 1.5x of threads ({ratio:.2f}x)": ratio <= 1.5}


if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    targets: dict[str, bool] = {}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as workers,
        Client(workers) as client,
    ):
        for name in ("streaming", "marketplace"):
            targets |= race(log_of(args.folder, name), client, args.repeats)
    conclude(targets)
