"""Race the whole `distrep label` command against Crowd-Kit and SciPy, from the same Parquet.

Crowd-Kit's Dawid-Skene needs none of its large dependencies:
`pip install --no-deps crowd-kit==1.4.2 nltk regex tqdm`.
"""

import sys
from functools import partial
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
from harness import HERE, arguments, conclude, distrep, in_turns, measure

# Rows, categories, the peer, and how many times faster than it distrep should be.
CASES = {
    "10M": (10_000_000, 5, "crowdkit", 10),
    "100M": (100_000_000, 5, "scipy", 2),
    "2-categories": (10_000_000, 2, "scipy", None),
    "100-categories": (10_000_000, 100, None, None),
    "small": (20_000, 5, None, None),
}


def log_of(folder: Path, name: str) -> Path:
    log, (rows, categories, *_) = folder / f"labels-{name}", CASES[name]
    if not (log / "truth.parquet").exists():
        options = "--rows", rows, "--categories", categories
        measure(sys.executable, HERE / "make_labels.py", log, *options)
    return log


def accuracy(log: Path, run: Path) -> float:
    truth = pq.read_table(log / "truth.parquet").to_pandas().set_index("item").truth
    known = [("item", "<=", truth.index.max())]
    found = pq.read_table(run / "items.parquet", columns=["item", "label"], filters=known)
    return (found.to_pandas().set_index("item").label[truth.index] == truth).mean()


def race(folder: Path, name: str, repeats: int) -> dict[str, bool]:
    log, (_, _, peer, target) = log_of(folder, name), CASES[name]
    labels, ours, theirs = log / "labels", folder / "out", folder / "out-peer"
    if name == "small":
        pyarrow.csv.write_csv(pq.read_table(labels), labels := log / "labels.csv")
    cases = {"distrep": partial(distrep, "label", ours, labels)}
    if peer:
        cases[peer] = partial(
            measure, sys.executable, HERE / "label_peers.py", peer, labels, theirs
        )
    results = in_turns(cases, repeats)
    for (engine, timing), run in zip(results.items(), (ours / "latest", theirs), strict=False):
        print(f"{name:15} {engine:9} {timing}, accuracy {accuracy(log, run):.4f}", flush=True)
    seconds, peak = results["distrep"][:2]
    targets = {f"{name}: under 2 GB ({peak:.2f})": peak < 2}
    if target:
        speedup = results[peer].seconds / seconds
        targets[f"{name}: {target}x {peer} ({speedup:.2f}x)"] = speedup >= target
    if name == "small":
        targets[f"a small CSV in 2 s ({seconds:.2f})"] = seconds < 2
    return targets


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    args = parser.parse_args()
    distrep("label", args.folder / "out", log_of(args.folder, "small") / "labels")  # To compile.
    conclude(
        {k: v for name in args.cases for k, v in race(args.folder, name, args.repeats).items()}
    )
