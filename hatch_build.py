"""Compiles the kernels when a wheel is built or the package is installed. See docs/building.md."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

_OBJECTS = "pyrpart/kernels/compiling/objects"


class CompileKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = Path(tempfile.mkdtemp())
        done = subprocess.run(
            [sys.executable, "-X", "utf8", "-m", "pyrpart.kernels.compiling"],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        self.app.display_info(done.stderr)
        if done.returncode == 0:
            files = [Path(line) for line in done.stdout.splitlines()]
        elif os.environ.get("PYRPART_KERNELS") == "compiled":
            raise RuntimeError(f"The kernels could not be compiled.\n{done.stderr}")
        else:
            # The package still works, interpreted, and its warning quotes this note.
            note = self._scratch / "failure.txt"
            note.write_text(done.stderr.strip().rpartition("\n")[2], "utf-8")
            files = [note]

        # An editable install finds the objects where they were built.
        if version != "editable":
            build_data["force_include"].update({str(file): f"{_OBJECTS}/{file.name}" for file in files})
        # The code calls nothing in Python, so it suits every version.
        build_data.update(pure_python=False, tag=f"py3-none-{next(iter(platform_tags()))}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)
