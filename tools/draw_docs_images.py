"""Redraw the pictures in docs/images. Run it from anywhere: python tools/draw_docs_images.py"""

import io
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import pyrpart as rp
from pyrpart import datasets

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "images"


def save(figure, name):
    """Save with a palette of colours, which makes the file a third of the size."""
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    small = (
        Image.open(buffer).convert("RGB").quantize(200, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    small.save(FOLDER / f"{name}.png", optimize=True)


def main():
    FOLDER.mkdir(exist_ok=True)
    passengers = datasets.load("ptitanic")
    cars = datasets.load("cu.summary")
    titanic = rp.rpart("survived ~ .", passengers, cp=0.02)
    save(rp.rpart_plot(titanic, main="Who survived the Titanic").figure, "titanic")

    rp.set_seed(2)
    train, _ = rp.initial_split(passengers, prop=0.7, strata="survived")
    first = rp.rpart("survived ~ .", train, cp=0.005).prune("1se")
    save(first.plot(main="Who survived the Titanic").figure, "first-tree")

    figure, panels = plt.subplots(2, 3, figsize=(11, 7.5), layout="tight")
    for kind, ax in enumerate(panels.flat):
        rp.rpart_plot(titanic, type=kind, main=f"type={kind}", ax=ax)
    save(figure, "types")

    figure, panels = plt.subplots(1, 4, figsize=(13, 4), layout="tight")
    rp.prp(titanic, main="prp", ax=panels[0])
    rp.fancy_rpart_plot(titanic, main="fancy_rpart_plot", ax=panels[1])
    rp.text_rpart(titanic, use_n=True, ax=rp.plot_rpart(titanic, main="plot_rpart, text_rpart", ax=panels[2]))
    rp.post(titanic, "post", ax=panels[3])
    save(figure, "presets")

    case = {"sex": "male", "pclass": "3rd", "sibsp": 4}
    save(rp.rpart_plot(titanic, highlight=case).figure, "highlight")

    patients = datasets.load("stagec")
    fits = [
        titanic,
        rp.rpart("Price ~ .", cars, cp=0.02),
        rp.rpart("cbind(pgtime, pgstat) ~ age + grade + g2", patients, maxdepth=2),
        rp.rpart("Surv(pgtime, pgstat) ~ age + grade + g2", patients, maxdepth=2),
    ]
    figure, panels = plt.subplots(2, 2, figsize=(13, 10), layout="tight")
    for fit, ax in zip(fits, panels.flat, strict=True):
        rp.plot_party(fit, ax=ax)
    save(figure, "party")

    price = rp.rpart("Price ~ .", cars, minbucket=1, cp=0, seed=1)
    save(rp.rpart_plot(price, max_depth=3).figure, "max-depth")

    figure, panels = plt.subplots(1, 3, figsize=(13, 3.8), layout="tight")
    rp.plotcp(rp.rpart("Price ~ .", cars, cp=0.001, seed=1).prune("1se"), ax=panels[0])
    rp.plot_importance(price, percent=True, ax=panels[1])
    rp.plot_partition(rp.rpart("Kyphosis ~ Age + Start", datasets.load("kyphosis")), ax=panels[2])
    save(figure, "charts")


if __name__ == "__main__":
    main()
