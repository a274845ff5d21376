"""Compiling the objects that are missing, side by side."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from pyrpart.kernels.compiling import objects

#: Each process takes several hundred megabytes, and one large module sets the pace anyway.
_MAX_PROCESSES = 4


class BuildError(RuntimeError):
    """The compiler refused a module, or could not run."""


def build(modules: list[str]) -> list[Path]:
    """Give each module's object file, compiling it if need be."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_PROCESSES)) as pool:
        return list(pool.map(_build_one, modules))


def _build_one(module: str) -> Path:
    path = objects.object_path(module)
    if path.is_file():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.is_file():
            _compile(module, path)
    if path.parent == objects.PACKAGED:
        for stale in path.parent.glob(f"{path.name.rpartition('-')[0]}-*"):
            if stale.stem != path.stem:
                stale.unlink(missing_ok=True)
    return path


def _compile(module: str, path: Path) -> None:
    print(f"pyrpart: compiling {module}", file=sys.stderr, flush=True)
    started = time.perf_counter()
    unfinished = path.with_suffix(".part")
    # The user's own settings for numba must not shape the code.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "pyrpart.kernels.compiling.linking", module, str(unfinished)],
        cwd=objects.ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise BuildError(f"Compiling {module} failed with status {done.returncode}.\n{done.stderr}")
    if objects.object_path(module) != path:
        raise BuildError(f"The sources of {module} changed while it was being compiled. Try again.")
    unfinished.replace(path)
    print(f"pyrpart: compiled {module} in {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
