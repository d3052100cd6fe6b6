"""The pictures of the tutorial."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from PIL import Image
from sklearn.datasets import make_blobs, make_moons

from widemargin import SVC, plot
from widemargin.kernels import RBF, Polynomial, Sigmoid

# Samanta, Data Analytics, IIT Kharagpur, 2018, reconstructed to four digits.
POSITIVE = [(0.3858, 0.4687), (0.1763, 0.0579), (0.4057, 0.3529), (0.2146, 0.0099)]
NEGATIVE = [(0.4871, 0.6110), (0.9218, 0.4103), (0.7382, 0.8936), (0.9355, 0.8132)]
MOONS = make_moons(120, noise=0.2, random_state=0)


def pair():
    return pyplot.subplots(1, 2, figsize=(9, 4.4), layout="compressed")[1]


def eight_points():
    X, y = POSITIVE + NEGATIVE, [1] * 4 + [-1] * 4
    return plot.boundary(SVC(kernel="linear", C=np.inf).fit(X, y), X, y)


def soft_margin():
    X, y = make_blobs(60, centers=[(0, 0), (2, 2)], random_state=3)
    for C, ax in zip((0.05, 10), pair(), strict=True):
        plot.boundary(SVC(kernel="linear", C=C).fit(X, y), X, y, ax=ax)
        ax.set_title(f"C = {C}")
    return ax


def slacks():
    X = [[0, 1], [1, 0], [2, 0], [0, 3], [4, 3], [2, 3], [4, 2], [3, 5], [5, 3], [2, 5]]
    y = [-1] * 5 + [1] * 5
    return plot.boundary(SVC(kernel="linear", C=0.2).fit(X, y), X, y, w=True, slacks=True)


def multiclass():
    X, y = make_blobs(
        45, centers=[(0, 0), (7, 1), (3, 6)], cluster_std=[1.4, 0.6, 1], random_state=5
    )
    for strategy, name, ax in zip(("ovo", "ovr"), ("one", "all"), pair(), strict=True):
        model = SVC(kernel="linear", multi_class=strategy).fit(X, y)
        plot.boundary(model, X, y, ax=ax)
        ax.set_title(f"One versus {name}")
    return ax


def circle():
    X = np.random.default_rng(0).random((150, 2))
    y = np.where(np.linalg.norm(X - 0.5, axis=1) > 0.2, "outside", "inside")
    Z, (left, right) = X**2 - X, pair()
    plot.boundary(SVC(kernel="linear", C=np.inf).fit(Z, y), Z, y, ax=left)
    left.set(title="A line on mapped rows", xlabel="$x_1^2 - x_1$", ylabel="$x_2^2 - x_2$")
    plot.boundary(SVC(kernel=Polynomial(2, coef0=1), C=np.inf).fit(X, y), X, y, ax=right)
    right.set(title="The quadratic kernel on the rows")
    return right


def gallery():
    return plot.gallery(*MOONS)[0]


def gram():
    left, right = pair()
    plot.gram_matrix(RBF(gamma=2), *MOONS, ax=left).set_title("RBF: the Gram matrix")
    plot.gram_spectrum(Sigmoid(), MOONS[0], ax=right).set_title("Sigmoid: the eigenvalues")
    return right


def margins():
    return plot.margins(SVC(kernel=RBF(gamma=2)).fit(*MOONS), *MOONS)


def draw_all(folder, dpi=110):
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (eight_points, soft_margin, slacks, multiclass, circle, gallery, gram, margins):
        figure = draw().figure
        path = folder / f"{draw.__name__}.png"
        figure.savefig(path, dpi=dpi, bbox_inches="tight")
        Image.open(path).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE).save(
            path, optimize=True
        )
        pyplot.close(figure)


def main(argv):
    parser = argparse.ArgumentParser("python -m benchmarks tutorial", description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write them, such as docs/figures")
    draw_all(parser.parse_args(argv).folder)
