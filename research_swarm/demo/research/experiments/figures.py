"""The confusion matrices of the comparison."""

import numpy as np

NAMES = {"svm": "RBF SVM", "forest": "Random forest", "knn": "kNN", "logistic": "Logistic", "tree": "Decision tree"}


def draw(matrices, out):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.9))
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.12, top=0.95, wspace=0.08)
    for axes, name in zip(figure.subplots(1, 5, sharey=True), NAMES, strict=True):
        axes.imshow(np.log1p(matrices[name]), cmap="Blues")
        axes.set(xticks=range(0, 10, 3), yticks=range(0, 10, 3))
        axes.set_title(NAMES[name], fontsize=9)
        axes.tick_params(labelsize=8)
    figure.supxlabel("Predicted digit", fontsize=9)
    figure.supylabel("True digit", fontsize=9, x=0.002)
    figure.savefig(out / "confusion_matrices.png", dpi=200)
