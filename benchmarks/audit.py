"""Race the whole `distrep audit` command against Polars and Fairlearn, and check its answers."""

import json
import math
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from harness import Timing, arguments, conclude, distrep, in_turns, measure, summary_of, typical

CLASSES = {
    "race": {"Asian": 6, "Black": 13, "Hispanic": 18, "Native": 1, "Other": 3, "White": 59},
    "sex": {"Female": 49, "Male": 49, "Other": 2},
    "age": {"18-24": 12, "25-34": 22, "35-44": 21, "45-54": 18, "55-64": 15, "65+": 12},
}
GRADES = ["A", "B", "C", "D", "E"]
KINDS = {
    "multiclass": ("--prediction=given", "--label=grade", "--favorable-value=A"),
    "regression": ("--prediction=offer", "--label=salary"),
}
ROWS_PER_FILE = 2_500_000
SCORED = ("--score=score", "--favorable=1")
EVERYTHING = (*SCORED, "--weight-column=weight", "--control=office")


def write_table(folder: str, rows: str) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for first in range(0, int(rows), ROWS_PER_FILE):
        size, columns, tilt = min(ROWS_PER_FILE, int(rows) - first), {}, 0.0
        for name, percents in CLASSES.items():
            codes = random.choice(len(percents), size, p=np.array(list(percents.values())) / 100)
            columns[name] = pa.array(list(percents)).take(codes)
            tilt = tilt + 0.015 * codes
        label = random.random(size) < 0.3 + tilt
        prediction = random.random(size) < 0.1 + 0.55 * label + tilt
        columns |= {"label": label.astype(np.int64), "prediction": prediction.astype(np.int64)}
        odds = np.exp(random.normal(1.5 * label + tilt - 1))
        columns |= {"score": odds / (1 + odds), "weight": random.integers(50, 400, size)}
        columns["office"] = pa.array([f"office {k}" for k in range(12)]).take(
            random.integers(0, 12, size)
        )
        salary = random.lognormal(11, 0.4, size)
        columns["salary"] = salary.round()
        columns["offer"] = (salary * random.lognormal(-tilt / 3, 0.1)).round()
        grade = random.integers(0, len(GRADES), size)
        given = np.where(random.random(size) < 0.8 - tilt, grade, np.roll(grade, 1))
        columns |= {"grade": pa.array(GRADES).take(grade), "given": pa.array(GRADES).take(given)}
        pq.write_table(pa.table(columns), f"{folder}/part-{first:010}.parquet")
    Path(folder, "_SUCCESS").touch()


def polars_counts(folder: str) -> None:
    import polars as pl

    groups = pl.scan_parquet(f"{folder}/*.parquet").group_by(*CLASSES, "label", "prediction")
    print(groups.len().collect(engine="streaming").write_json())


def polars_multiclass(folder: str) -> None:
    import polars as pl

    groups = pl.scan_parquet(f"{folder}/*.parquet").group_by(*CLASSES, "grade", "given")
    print(groups.len().collect(engine="streaming").write_json())


def polars_regression(folder: str) -> None:
    """The sums behind the five figures. It leaves out those that their intervals need."""
    import polars as pl

    error = pl.col("offer") - pl.col("salary")
    sums = {"error": error.sum(), "size": error.abs().sum(), "square": (error * error).sum()}
    groups = pl.scan_parquet(f"{folder}/*.parquet").group_by(*CLASSES)
    found = groups.agg(pl.len(), pl.col("offer", "salary").sum(), **sums)
    print(found.collect(engine="streaming").write_json())


def fairlearn_rates(folder: str) -> None:
    import pandas as pd
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score, precision_score

    table = pd.read_parquet(folder, columns=["race", "label", "prediction"])
    rates = {
        "independence": metrics.selection_rate,
        "tpr": metrics.true_positive_rate,
        "fpr": metrics.false_positive_rate,
        "ppv": precision_score,
        "npv": partial(precision_score, pos_label=0),
        "accuracy": accuracy_score,
    }
    frame = metrics.MetricFrame(
        metrics=rates, y_true=table.label, y_pred=table.prediction, sensitive_features=table.race
    )
    print(frame.by_group.to_json(orient="index", double_precision=15))


def fairlearn_thresholds(folder: str) -> None:
    """The fit on all rows, and its accuracy on 250,000 of them."""
    import pandas as pd
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.linear_model import LinearRegression

    table = pd.read_parquet(folder, columns=["race", "label", "score"])
    scores = table[["score"]]
    identity = LinearRegression().fit(scores[:100], table.score[:100])
    optimizer = ThresholdOptimizer(estimator=identity, prefit=True, predict_method="predict")
    optimizer.fit(scores, table.label, sensitive_features=table.race)
    some = table[:: max(1, len(table) // 250_000)]
    predicted = optimizer.predict(some[["score"]], sensitive_features=some.race, random_state=0)
    print((predicted == some.label).mean())


def in_own_process(step: str, *values: object) -> Timing:
    return measure(sys.executable, __file__, "--step", step, *values)


def table_of(folder: Path, rows: int) -> Path:
    table = folder / f"cases-{rows}"
    if not (table / "_SUCCESS").exists():
        in_own_process("write_table", table, rows)
    return table


def audit(table: Path, attributes: list[str], *options: str) -> Timing:
    out = table.with_name("out")
    flags = ["--prediction=prediction", "--label=label"] * (
        not options[:1] or "kind" not in options[0]
    )
    flags += [f"--attribute={name}" for name in attributes]
    timing = distrep("audit", out, table, *flags, *options)
    return timing._replace(stdout=json.dumps(summary_of(out)))


def classes_of(timing: Timing, attribute: str) -> dict[str, dict]:
    classes = json.loads(timing.stdout)["attributes"][attribute]["classes"]
    return {one["class"]: one for one in classes}


def same_counts(ours: Timing, polars: Timing) -> bool:
    expected: Counter = Counter()
    for group in json.loads(polars.stdout):
        outcome = ("tn", "fp", "fn", "tp")[2 * group["label"] + group["prediction"]]
        expected.update({(name, group[name], outcome): group["len"] for name in CLASSES})
    return expected == {
        (attribute, name, outcome): rows
        for attribute in CLASSES
        for name, one in classes_of(ours, attribute).items()
        for outcome, rows in one["counts"].items()
    }


def race_polars(table: Path, repeats: int) -> dict[str, bool]:
    plain = partial(audit, table, list(CLASSES), "--memory=1GB")
    cases = {
        "plain": plain,
        "full": partial(plain, *EVERYTHING),
        "Polars": partial(in_own_process, "polars_counts", table),
    }
    ours, full, polars = in_turns(cases, repeats).values()
    print(f"  distrep: {ours}\n  with a score, weights and a control: {full}\n  Polars: {polars}")
    ratio, slower = ours.seconds / polars.seconds, full.seconds / polars.seconds
    return {
        "the same counts as Polars": same_counts(ours, polars) and same_counts(full, polars),
        f"no slower than Polars ({ratio:.2f}x)": ratio <= 1,
        f"at most 3x Polars with a score, weights and a control ({slower:.2f}x)": slower <= 3,
        "within 1 GB": max(ours.peak_gb, full.peak_gb) <= 1,
        "the same counts on a cluster": same_counts(on_a_cluster(table), polars),
    }


def figures_of(kind: str, groups: list[dict]) -> dict[str, float]:
    """One class's figures, from its groups of the Polars result."""
    if kind == "multiclass":
        right = sum(group["len"] for group in groups if group["grade"] == group["given"])
        return {"accuracy": right / sum(group["len"] for group in groups)}
    keys = ("len", "offer", "salary", "error", "size", "square")
    rows, offer, salary, error, size, square = (sum(g[key] for g in groups) for key in keys)
    figures = {"mean_prediction": offer / rows, "bias": error / rows, "mae": size / rows}
    return figures | {"relative_bias": error / salary, "rmse": math.sqrt(square / rows)}


def race_kinds(table: Path, repeats: int) -> dict[str, bool]:
    targets = {}
    for kind, options in KINDS.items():
        cases = {
            "ours": partial(
                audit, table, list(CLASSES), f"--kind={kind}", *options, "--memory=1GB"
            ),
            "Polars": partial(in_own_process, f"polars_{kind}", table),
        }
        ours, polars = in_turns(cases, repeats).values()
        print(f"  {kind}: {ours}\n  Polars: {polars}")
        groups, ratio = json.loads(polars.stdout), ours.seconds / polars.seconds
        targets[f"{kind}: the same figures as Polars"] = all(
            math.isclose(one[key], value)
            for by in CLASSES
            for name, one in classes_of(ours, by).items()
            for key, value in figures_of(kind, [g for g in groups if g[by] == name]).items()
        )
        targets[f"{kind}: at most 2x Polars ({ratio:.2f}x)"] = ratio <= 2
        targets[f"{kind}: within 1 GB"] = ours.peak_gb <= 1
    return targets


def on_a_cluster(table: Path) -> Timing:
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "1GB"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        timing = audit(table, list(CLASSES), f"--scheduler={cluster.scheduler_address}")
    print(f"  distrep on two fresh one-thread workers: {timing.seconds:.2f} s")
    return timing


def race_fairlearn(table: Path, repeats: int) -> dict[str, bool]:
    ours = typical([audit(table, ["race"]) for _ in range(repeats)])
    fairlearn = in_own_process("fairlearn_rates", table)
    print(f"  distrep: {ours}\n  Fairlearn: {fairlearn}")
    found, ratio = classes_of(ours, "race"), fairlearn.seconds / ours.seconds
    return {
        "the same rates as Fairlearn": all(
            math.isclose(found[name][rate], value)
            for name, rates in json.loads(fairlearn.stdout).items()
            for rate, value in rates.items()
        ),
        f"at least 10x as fast as Fairlearn ({ratio:.1f}x)": ratio >= 10,
    }


def race_thresholds(table: Path, repeats: int) -> dict[str, bool]:
    ours = typical([audit(table, ["race"], *SCORED) for _ in range(repeats)])
    fairlearn = in_own_process("fairlearn_thresholds", table)
    print(f"  distrep: {ours}\n  Fairlearn's ThresholdOptimizer: {fairlearn}")
    remedies = json.loads(ours.stdout)["attributes"]["race"]["scores"]["score"]["remedies"]
    accuracy = next(one["accuracy"] for one in remedies if "equal selection" in one["name"])
    ratio = fairlearn.seconds / ours.seconds
    return {
        "thresholds as accurate as Fairlearn's": abs(accuracy - float(fairlearn.stdout)) <= 0.02,
        f"thresholds at least 10x as fast as Fairlearn's ({ratio:.1f}x)": ratio >= 10,
    }


def main() -> None:
    parser = arguments(__doc__)
    races = {
        "polars": race_polars,
        "kinds": race_kinds,
        "thresholds": race_thresholds,
        "rates": race_fairlearn,
    }
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=races, default=list(races))
    options = parser.parse_args()
    audit(table_of(options.folder, 10_000), ["race"], *EVERYTHING)  # Compiles the kernels.
    audit(table_of(options.folder, 10_000), ["race"], "--kind=regression", *KINDS["regression"])
    targets = {}
    for name in options.only:
        full_size = 100_000_000 if name in ("polars", "kinds") else 5_000_000
        rows = round(full_size * options.scale)
        print(f"{rows:,} rows", flush=True)
        targets |= races[name](table_of(options.folder, rows), options.repeats)
    conclude(targets)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        steps = (write_table, polars_counts, polars_multiclass, polars_regression)
        steps += (fairlearn_rates, fairlearn_thresholds)
        {step.__name__: step for step in steps}[sys.argv[2]](*sys.argv[3:])
    else:
        main()
