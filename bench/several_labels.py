"""Compare cnn finetune, with no flags, with one-against-rest logistic regressions on frozen DINOv2-S, by mean average precision.

Each seed holds out a random fifth of a table of image,labels. Both sides learn from the rest, and scikit-learn
scores both on that fifth. The peer runs with scikit-learn's default penalty, and with a cross-validated one.
"""

import argparse
import csv
import json
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import probe_peer
from commands import output
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

Row = tuple[Path, list[str]]


def read(table: Path) -> list[Row]:
    with table.open(newline="") as file:
        return [((table.parent / row["image"]).resolve(), row["labels"].split("|")) for row in csv.DictReader(file)]


def cnn_scores(cnn: str, train: list[Row], test: list[Row], labels: list[str], table: Path) -> Any:
    """Give each test image's probability for each label."""
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("image", "labels"), *((path, "|".join(names)) for path, names in train)])
    model = table.with_suffix(".zip")
    output(cnn, "finetune", "--data", table, "--val", "0", "--out", model)
    files = [path for path, _ in test]
    lines = output(cnn, "predict", "--json", "--top", str(len(labels)), "--model", model, *files).splitlines()
    answers = [{each["label"]: each["probability"] for each in json.loads(line)["top"]} for line in lines]
    return np.array([[answer[label] for label in labels] for answer in answers])


def peer_scores(train: Any, truth: Any, test: Any) -> list[Any]:
    regressions = [
        LogisticRegression(max_iter=1000),
        LogisticRegressionCV(max_iter=1000, l1_ratios=(0,), scoring="neg_log_loss", use_legacy_attributes=False),
    ]
    pipelines = [make_pipeline(StandardScaler(), OneVsRestClassifier(each)) for each in regressions]
    return [each.fit(train, truth).decision_function(test) for each in pipelines]


def measure(rows: list[Row], features: Any, seed: int, args: argparse.Namespace) -> list[float]:
    order = random.Random(seed).sample(range(len(rows)), len(rows))
    test, train = sorted(order[: len(rows) // 5]), sorted(order[len(rows) // 5 :])
    binarizer = MultiLabelBinarizer()
    truth = binarizer.fit_transform([names for _, names in rows])
    table = args.work / f"train-{len(rows)}-{seed}.csv"
    ours = cnn_scores(args.cnn, [rows[i] for i in train], [rows[i] for i in test], list(binarizer.classes_), table)
    theirs = peer_scores(features[train], truth[train], features[test])
    return [float(average_precision_score(truth[test], scores)) for scores in [ours, *theirs]]


def show(name: object, scores: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{each:.2%}' for each in scores)} | {100 * (scores[0] - max(scores[1:])):+.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cnn", default="cnn", help="the binary to run")
    parser.add_argument("--datasets", type=Path, required=True, help="has neu-steel/defects.csv")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--work", type=Path, help="keep the peer's features and the models here")
    args = parser.parse_args()
    rows = read(args.datasets / "neu-steel/defects.csv")
    with tempfile.TemporaryDirectory() as scratch:
        args.work = (args.work or Path(scratch)).resolve()
        args.work.mkdir(parents=True, exist_ok=True)
        if not (saved := args.work / f"dinov2-{len(rows)}.npy").exists():
            np.save(saved, probe_peer.features("dinov2", [path for path, _ in rows]))
        print("| Seed | cnn | scikit-learn | With cross-validation | Lead |")
        print("|---" + "|--:" * 4 + "|")
        results = []
        for seed in args.seeds:
            results.append(measure(rows, np.load(saved), seed, args))
            show(seed, results[-1])
        show("Mean", [statistics.mean(column) for column in zip(*results, strict=True)])


if __name__ == "__main__":
    main()
