"""Take docs/images/explore.png anew. It needs Chromium: python -m tools.photograph_explorer"""

import io
import tempfile
from pathlib import Path

from PIL import Image

import pyrpart as rp
from pyrpart import datasets
from tests.explorer.browser import chromium

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "explore.png"
LABELS = {
    "pclass": "Ticket class",
    "sex": "Sex",
    "age": "Age",
    "sibsp": "Siblings/spouses",
    "parch": "Parents/children",
}


def main():
    passengers = datasets.load("ptitanic")
    test = passengers.iloc[::3]
    fit = rp.rpart("survived ~ .", passengers.drop(test.index), cp=0.005, seed=1, variable_labels=LABELS)
    explorer = fit.explore(test, title="Who survived the Titanic")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        tab = browser.new_page(viewport={"width": 1148, "height": 720})
        tab.goto(explorer.save(Path(folder) / "tree.html").as_uri())
        tab.click("#row-5")
        picture = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
    # A palette of colours makes the file a third of the size.
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
