"""The five classifiers: cross-validation on the training part, then the held-out quarter."""

import json
import os
import sys
from pathlib import Path

from figures import draw
from implementation import accuracy, confusion, cross_validate, make_model, split
from sklearn.datasets import load_digits

quick = "--quick" in sys.argv
seed, out = int(os.environ["SEED"]) % 2**32, Path(os.environ["OUT_DIR"])
images, labels = (part[: 200 if quick else None] for part in load_digits(return_X_y=True))
train, test = split(labels, seed)

folds, matrices = {}, {}
with (out / "rows.jsonl").open("a") as rows:
    for name in ("svm", "forest", "knn", "logistic", "tree"):
        model = make_model(name, seed)
        folds[name] = cross_validate(model, images[train], labels[train], seed, folds=2 if quick else 5)
        matrices[name] = confusion(labels[test], model.fit(images[train], labels[train]).predict(images[test]))
        scores = {"validation": folds[name].mean(), "held_out": accuracy(matrices[name])}
        print(json.dumps({"model": name, **scores}), file=rows)

for file, arrays in (("cv_results.json", folds), ("confusion_matrices.json", matrices)):
    (out / file).write_text(json.dumps({name: array.tolist() for name, array in arrays.items()}))
if not quick:
    draw(matrices, out)
