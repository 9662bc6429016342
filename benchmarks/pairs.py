"""Time `distrep pairs` beside evalica on 10M votes, and alone on 100M among a million items."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import HERE, arguments, conclude, distrep, in_turns, measure

PEER = """
import sys, evalica, pandas as pd
votes = pd.read_parquet(sys.argv[1], columns=["left", "right", "winner"])
outcomes = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
winners = votes["winner"].map(outcomes).tolist()
scores = evalica.bradley_terry(votes["left"], votes["right"], winners).scores
scores.rename_axis("item").rename("score").reset_index().to_parquet(sys.argv[2])
"""


def votes_of(folder: Path, votes: int, items: int) -> Path:
    log = folder / f"votes-{votes}-{items}"
    if not log.exists():
        partial_log = log.with_name(f"{log.name}.partial")
        measure(sys.executable, HERE / "make_votes.py", partial_log, votes, items)
        partial_log.rename(log)
    return log


def race(folder: Path, repeats: int) -> dict[str, bool]:
    log, out, theirs = votes_of(folder, 10**7, 200), folder / "pairs", folder / "evalica.parquet"
    cases = {
        "distrep": partial(distrep, "pairs", out, log),
        "distrep, plain": partial(distrep, "pairs", out, log, "--method", "plain"),
        "evalica": partial(measure, sys.executable, "-c", PEER, log, theirs),
    }
    timings = in_turns(cases, repeats)
    for name, timing in timings.items():
        print(f"10M votes, {name}: {timing}")
    ours = pq.read_table(out / "latest-pairs/items.parquet").sort_by("item")["rank_score"]
    peer = np.log(pq.read_table(theirs).sort_by("item")["score"])
    print(f"Plain scores differ from evalica's by {abs(ours - (peer - peer.mean())).max():.4f}")
    ratio = timings["evalica"].seconds / timings["distrep"].seconds
    return {f"at least 5 times evalica ({ratio:.1f})": ratio >= 5}


def large(folder: Path) -> dict[str, bool]:
    out = folder / "pairs"
    timing = distrep("pairs", out, votes_of(folder, 10**8, 10**6), "--memory", "2GB")
    convergence = json.loads((out / "latest-pairs/summary.json").read_text())["convergence"]
    passes = timing.stderr.count('"stage": "iteration')
    print(f"100M votes: {timing}, {passes} passes in all")
    return {"100M votes converge in under 2 GB": convergence["converged"] and timing.peak_gb < 2}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["race", "large"])
    given = parser.parse_args()
    targets = {} if given.only == "large" else race(given.folder, given.repeats)
    conclude(targets | ({} if given.only == "race" else large(given.folder)))
