"""python -m benchmarks.suite FOLDER: learnt geometry against plain, and against the trees.

FOLDER holds NAME.npz with NAME.splits beside it, or NAME.csv.gz with the class in `label`. A table
is split once into stratified halves, without its classes of under four rows. The defaults were
developed on every other data set, so both halves of the suite are reported.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon
from sklearn.model_selection import train_test_split

import kbench
from benchmarks.common import row
from kbench.methods import MAIN

UNTUNED = {"method": "sklearn.ensemble:RandomForestClassifier", "params": {"n_estimators": 300}}
ENTRIES: dict[str, dict[str, Any]] = {
    **{name: {"method": name} for name in (*MAIN, "lssvm", "affine-hull", "forest", "boosting")},
    **{f"{name}-learned": {"method": name, "geometry": "learned"} for name in (*MAIN, "lssvm")},
    "ard": {"method": "ard"},
    "blend": {"method": "blend"},  # run it alone, or it takes the entries above for its members
    "untuned-forest": UNTUNED,
    "compact-4000": {"method": "compact", "params": {"max_bytes": 4000}},
}
TIMES = ["tune_seconds", "fit_seconds", "predict_seconds"]


def as_arrays(table: Path, folder: Path) -> Path:
    frame = pd.read_csv(table)
    frame = frame[frame.groupby("label")["label"].transform("size") >= 4]
    y, path = frame.pop("label").to_numpy(), folder / table.name.replace(".csv.gz", ".npz")
    train, _ = train_test_split(np.arange(len(y)), test_size=0.5, stratify=y, random_state=0)
    np.savez(path, X=frame.to_numpy(float), y=y)
    path.with_suffix(".splits").write_text(" ".join(map(str, train)))
    return path


def entry(path: Path) -> dict[str, Any]:
    splits = {"protocol": "holdout", "splits": str(path.with_suffix(".splits"))}
    return {"path": str(path), "as_is": True, "evaluation": splits}


def report(results: pd.DataFrame, developed_on: list[str]) -> None:
    errors = 100 * results.pivot(index="dataset", columns="method", values="error")
    is_developed = errors.index.isin(developed_on)
    seconds = results.groupby("method")[TIMES].sum().sum(axis=1)
    ours = errors.get("svm-learned")
    columns = (
        "error, %",
        "developed on",
        "the rest",
        "log loss",
        "AUC",
        "seconds",
        "svm-learned wins, loses",
        "p",
    )
    row("method", *columns, header=True)
    for method in results["method"].unique():
        own, versus = errors[method], ["", ""]
        if ours is not None and (ours != own).any():
            p = wilcoxon(ours, own, nan_policy="omit").pvalue
            versus = [f"{(ours < own).sum()}, {(ours > own).sum()}", f"{p:.2g}"]
        means = own.mean(), own[is_developed].mean(), own[~is_developed].mean()
        log_loss = results.loc[results["method"] == method, "log_loss"].mean()
        auc = f"{results.loc[results['method'] == method, 'auc'].mean():.4f}"
        row(method, *(f"{mean:.2f}" for mean in means), log_loss, auc, seconds[method], *versus)
    geometry = results.groupby("dataset")["geometry_seconds"].max().sum()
    print(
        f"\n{len(errors)} data sets, {errors.isna().sum().sum()} failures; geometry {geometry:.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", default=",".join(name for name in ENTRIES if name != "blend"))
    parser.add_argument("--scale", help="in place of the default")
    parser.add_argument("--decision", help="method or probabilities")
    parser.add_argument("--without", default="", help="data sets to leave out")
    parser.add_argument("--develop", action="store_true", help="only every other data set")
    parser.add_argument("--out", type=Path, default=Path("results/suite"))
    arguments = parser.parse_args()
    (converted := arguments.out.resolve() / "data").mkdir(parents=True, exist_ok=True)
    paths = sorted(arguments.folder.resolve().glob("*.npz"))
    paths += [as_arrays(table, converted) for table in sorted(arguments.folder.glob("*.csv.gz"))]
    used = paths[::2] if arguments.develop else paths
    config = {
        "datasets": [entry(path) for path in used if path.stem not in arguments.without.split(",")],
        "methods": [ENTRIES[name] | {"name": name} for name in arguments.methods.split(",")],
        "scale": arguments.scale,
        "decision": arguments.decision,
    }
    report(kbench.run(config, out=arguments.out), [path.stem for path in paths[::2]])


if __name__ == "__main__":
    main()
