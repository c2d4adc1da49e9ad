"""The support vector machine without its kernel, and without scaling, on the comparison's own split."""

import json
import os
from pathlib import Path

from implementation import accuracy, confusion, make_model, split
from sklearn.datasets import load_digits

seed = int(os.environ["SEED"]) % 2**32
images, labels = load_digits(return_X_y=True)
train, test = split(labels, seed)

models = {"linear_svm": make_model("linear_svm", seed), "unscaled_svm": make_model("svm", seed, scaled=False)}
with Path(os.environ["OUT_DIR"], "rows.jsonl").open("a") as rows:
    for name, model in models.items():
        counts = confusion(labels[test], model.fit(images[train], labels[train]).predict(images[test]))
        print(json.dumps({"model": name, "held_out": accuracy(counts)}), file=rows)
