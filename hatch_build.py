"""Compiles the kernels when a wheel is built or the package is installed.

See docs/contributors/building.md.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import Tag, platform_tags, sys_tags

_OBJECTS = "pyrpart/kernels/compiling/objects"

#: The versions of numba that the build can use, each with a pattern for the tags of its wheels. They are
#: bounded on both sides because the build alters numba's internals. A marker in pyproject.toml would not do,
#: since it cannot see a 32-bit Python on 64-bit Windows, the C library, or the version of macOS.
_NUMBA_WHEELS = {
    "numba>=0.68,<0.69": (
        r"(cp31[1-5]|cp314t)-(win_amd64|macosx_12_0_arm64|manylinux_2_27_(x86_64|aarch64))|cp31[2-4]-win_arm64"
    ),
    "numba>=0.62,<0.63": r"cp31[1-3]-macosx_10_15_x86_64",
}


def numba_for(tags: Iterable[Tag]) -> list[str]:
    """The requirement for a Python that takes wheels with these tags. Empty if numba has no such wheel."""
    names = [f"{tag.abi}-{tag.platform}" for tag in tags]
    return [
        requirement
        for requirement, wheels in _NUMBA_WHEELS.items()
        if any(re.fullmatch(wheels, name) for name in names)
    ]


def oldest_system(platform: str) -> str:
    """The code is linked when it is loaded, so it suits systems that are older than the builder's."""
    platform = re.sub(r"macosx_\d+_\d+_arm64", "macosx_11_0_arm64", platform)
    platform = re.sub(r"macosx_\d+_\d+_x86_64", "macosx_10_15_x86_64", platform)
    return re.sub(r"manylinux_\d+_\d+", "manylinux_2_17", platform)


class CompileKernels(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """Without numba, pyrpart still installs, and runs interpreted."""
        return numba_for(sys_tags())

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
        platform = oldest_system(next(iter(platform_tags())))
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)
