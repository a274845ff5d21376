"""Runs a vignette as a notebook does, and writes its words, code, output and pictures as a page.

The tests run each vignette in this way and leave its page for the site, which then need not run it again.
"""

import contextlib
import io
import os
import re
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
VIGNETTES = ROOT / "vignettes"
GALLERY = ROOT / "docs" / "generated" / "examples"


def run_vignette(script, folder, start=VIGNETTES):
    """Its variables and all that it printed. Its files and its page go in ``folder / script.stem``."""
    output = folder / script.stem
    variables, printed, page, shown = {"__name__": "__main__"}, "", [], set()
    cells = re.findall(r"(?ms)^# %%( \[markdown\])?\n(.*?)(?=^# %%|\Z)", script.read_text("utf-8"))
    with (
        mock.patch.dict(os.environ, PYRPART_OUTPUT=str(folder)),
        contextlib.chdir(start),
        pd.option_context("display.precision", 6),
    ):
        for number, (is_words, cell) in enumerate(cells):
            if is_words:
                page.append(re.sub(r"(?m)^# ?", "", cell).strip())
                continue
            with contextlib.redirect_stdout(io.StringIO()) as stream:
                exec(compile(cell, f"<{script.name}, cell {number}>", "exec"), variables)
            plt.close("all")
            printed += stream.getvalue()
            page.append(f"```python\n{cell.strip()}\n```")
            if text := stream.getvalue().replace(str(folder), "vignettes/output").strip("\n"):
                page.append(f"```text\n{text}\n```")
            written = sorted(set(output.glob("*.*")) - shown, key=os.path.getmtime)
            page += [
                f"![{path.stem}]({path.name})" if path.suffix == ".png" else f"It writes <path:{path.name}>."
                for path in written
            ]
            shown.update(written)
    page.insert(1, f"Download [{script.name}](path:../../../../vignettes/{script.name}).")
    (output / "page.md").write_text("\n\n".join(page) + "\n", "utf-8")
    return variables, printed


def keep_for_the_site(output):
    shutil.copytree(output, GALLERY / output.name, dirs_exist_ok=True)


def write_stale_pages():
    """Run each vignette whose page is older than its script, the package or this file."""
    code_time = max(map(os.path.getmtime, [__file__, *(ROOT / "pyrpart").rglob("*.py")]))
    for script in VIGNETTES.glob("*.py"):
        page = GALLERY / script.stem / "page.md"
        if not page.exists() or os.path.getmtime(page) < max(code_time, os.path.getmtime(script)):
            with tempfile.TemporaryDirectory() as folder:
                run_vignette(script, Path(folder))
                keep_for_the_site(Path(folder, script.stem))


def with_pictures(listing):
    """docs/examples.md as a gallery: each item of its list gets a picture from its page."""

    def card(item):
        richest = max((GALLERY / item["name"]).glob("*.png"), key=os.path.getsize)
        picture = f"generated/examples/{item['name']}/{richest.name}"
        return f"- [![{item['title']}]({picture}) **{item['title']}**]({item['script']})\n "

    return re.sub(
        r"(?m)^- \[(?P<title>.*?)\]\((?P<script>\.\./vignettes/(?P<name>\w+)\.py)\)\.", card, listing
    )
