"""Time every command from the shell and from Python, on a small input and on a large one.

No constant was chosen on these inputs. Users are e-mail addresses, items are catalogue numbers,
ratings are half stars, and one item in a hundred is bombed. Small inputs are CSV files, and large
ones Parquet. From Python the input is a pandas frame, and the time is that of a second call.
"""

import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DISTREP, arguments, conclude, measure

ROWS = {"small": 20_000, "large": 10_000_000}
DAY = 86_400
ONE_TRIAL = {"attack": "brigade", "direction": "bomb", "size": 0.3, "method": "weighted"}
PREDICTIONS = {"prediction": "approved", "label": "repaid", "attribute": "region+plan"}
JOBS = {
    "rank": ("ratings", {"harmonize": "region"}),
    "explain": (None, {"item": "SKU-0000007"}),
    "erase": (None, {}),
    "suspects": ("ratings", {}),
    "evaluate": ("ratings", {}),
    "attack": ("ratings", ONE_TRIAL),
    "label": ("labels", {"harmonize": "region"}),
    "pairs": ("votes", {"harmonize": "region"}),
    "audit": ("predictions", PREDICTIONS),
    "complete": ("predictions", PREDICTIONS),
}
"""Each command's table, or `None` if it takes the run of `rank`, and its options."""


def tables(rows: int) -> dict[str, pd.DataFrame]:
    random, users, items = np.random.default_rng(27), rows // 25, rows // 100

    def drawn(count: int, power: float = 1) -> np.ndarray:
        return (count * random.random(rows) ** power).astype(int)

    def named(codes: np.ndarray, spelling: str) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, [*map(spelling.format, range(codes.max() + 1))])

    user, item, rival, case = drawn(users, 1.5), drawn(items, 2), drawn(items), drawn(rows // 6)
    quality, day = random.normal(3.4, 0.6, items), drawn(1000)
    stars = np.rint(2 * random.normal(quality[item], 0.9)).clip(1, 10) / 2
    is_bomb = (item % 100 == 7) & (random.random(rows) < 0.3)
    stars[is_bomb], day[is_bomb] = 0.5, 600 + drawn(3)[is_bomb]
    who = {"user": named(user, "customer.{}@example.org"), "region": named(user % 7, "region {}")}
    sku = "SKU-{:07}"
    wins = random.logistic(2 * (quality[item] - quality[rival])) > 0
    label = np.where(random.random(rows) < 0.5 + user % 10 / 20, case % 8, drawn(8))
    repaid = random.random(rows) < 0.6
    moments = pd.to_datetime(1_600_000_000 + day * DAY + drawn(DAY), unit="s")
    columns = {
        "ratings": {"item": named(item, sku), "rating": stars, "time": moments},
        "labels": {"item": named(case, "scan_{}.png"), "label": named(label, "kind {}")},
        "votes": {
            "left": named(item, sku),
            "right": named((rival + (rival == item)) % items, sku),
            "winner": np.where(wins, "left", "right"),
        },
        "predictions": {
            "plan": named(drawn(4, 1.5), "plan {}"),
            "repaid": repaid,
            "approved": random.random(rows) < 0.2 + 0.6 * repaid,
        },
    }
    frames = {name: pd.DataFrame(who | own) for name, own in columns.items()}
    return {n: f.astype(dict.fromkeys(f.select_dtypes("category"), str)) for n, f in frames.items()}


def write_inputs(folder: Path, size: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in tables(ROWS[size]).items():
        frame.to_parquet(folder / f"{name}.parquet", compression="zstd")
        if size == "small":
            frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / "erased.txt").write_text("".join(f"customer.{k}@example.org\n" for k in range(100)))


def job(command: str, folder: Path) -> tuple[str | None, dict]:
    table, options = JOBS[command]
    if command == "erase":
        return table, {"exclude_users": str(folder / "erased.txt")}
    return table, options | ({"out": str(folder / f"out-{command}")} if table else {})


def from_shell(command: str, folder: Path) -> tuple[float, float]:
    table, options = job(command, folder)
    given = min(folder.glob(f"{table}.*")) if table else folder / "out-rank"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return measure(DISTREP, command, given, *flags)[:2]


def from_python(command: str, folder: Path) -> float:
    import distrep

    table, options = job(command, folder)
    given = pd.read_parquet(folder / f"{table}.parquet") if table else folder / "out-rank"
    for _ in range(2):
        shutil.rmtree(folder / f"out-{command}", ignore_errors=True)
        started = time.perf_counter()
        getattr(distrep, command)(given, **options)
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sizes", nargs="+", default=list(ROWS))
    parser.add_argument("--only", nargs="+", default=list(JOBS), help="the commands to time")
    parser.add_argument("--call", help="make one command's calls in this process")
    args = parser.parse_args()
    if args.call:
        sys.exit(print(json.dumps(from_python(args.call, args.folder))))
    targets = {}
    for size in args.sizes:
        if not ((folder := args.folder / f"commands-{size}") / "erased.txt").exists():
            write_inputs(folder, size)
        for command in args.only:
            # Python goes first, and its first call compiles the kernels.
            python = float(measure(sys.executable, __file__, folder, "--call", command).stdout)
            shutil.rmtree(folder / f"out-{command}", ignore_errors=True)
            shell, peak = from_shell(command, folder)
            print(
                f"{size:6} {command:9} shell {shell:6.2f} s, {peak:.2f} GB; Python {python:.2f} s"
            )
            targets[f"{size} {command}: a frame is no slower than a file"] = python <= 1.1 * shell
    conclude(targets)
