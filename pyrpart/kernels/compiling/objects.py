"""Where compiled code is kept, and compiling what is missing.

Each module with entries has one object file, named for the platform and for a hash of every source that
shapes it. So a stale object is never loaded: it is simply not found.
"""

import functools
import hashlib
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_HERE = Path(__file__).resolve().parent
#: The folder that holds the package.
ROOT = _HERE.parents[2]
PACKAGED = _HERE / "objects"
#: Why a wheel holds no compiled code, if it holds none.
FAILURE_NOTE = PACKAGED / "failure.txt"

#: The modules that shape every object.
_COMPILER = [_HERE / f"{name}.py" for name in ("marks", "signatures", "compiler", "machine")]
#: Each process takes several hundred megabytes, and one large module sets the pace anyway.
_MAX_PROCESSES = 4
_IMPORT = re.compile(rb"\nfrom (pyrpart[\w.]*) import (\([^)]*\)|.*)")


class BuildError(RuntimeError):
    """The compiler refused a module, or could not run."""


@functools.cache
def _path(root: Path, module: str) -> Path:
    return root / f"{module.replace('.', '/')}.py"


@functools.cache
def _imports(source: bytes) -> list[tuple[str, list[str]]]:
    """Each of the package's modules that a source imports from at its top level, with the names taken."""
    found = _IMPORT.findall(b"\n" + source)
    return [(module.decode(), re.findall(r"\w+", names.decode())) for module, names in found]


def modules_with_entries() -> list[str]:
    """Their names, those with the most source first, since they take longest to compile."""
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sorted([*_HERE.parent.glob("*.py"), *(ROOT / "pyrpart" / "engine").rglob("*.py")])
        if any(module == __package__ and "entry" in names for module, names in _imports(path.read_bytes()))
    ]
    return sorted(modules, key=lambda module: -sum(map(len, _sources(module).values())))


def _sources(module: str) -> dict[str, bytes]:
    """The source of a module and of all that it draws on."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in sources:
            continue
        sources[name] = _path(ROOT, name).read_bytes()
        for origin, names in _imports(sources[name]):
            if origin in sources or _path(ROOT, origin).is_file():
                waiting.append(origin)
            else:
                inner = [f"{origin}.{each}" for each in names]
                waiting += [each for each in inner if _path(ROOT, each).is_file()]
    return sources


def object_path(module: str) -> Path:
    """Where the object for a module's present sources is, or else where it should be built."""
    from pyrpart.kernels.compiling.machine import architecture

    sources = [*_sources(module).values(), *(path.read_bytes() for path in _COMPILER)]
    digest = hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]
    name = f"{module}-{sys.platform}-{architecture()}-{digest}.o"
    # Checkouts that name one folder share their work.
    folder = Path(os.environ.get("PYRPART_OBJECTS") or PACKAGED).resolve()
    return PACKAGED / name if (PACKAGED / name).is_file() else folder / name


def build(modules: list[str]) -> list[Path]:
    """Give each module's object file, compiling it if need be."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_PROCESSES)) as pool:
        return list(pool.map(_build_one, modules))


def _build_one(module: str) -> Path:
    from filelock import FileLock

    path = object_path(module)
    if path.is_file():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.is_file():
            _compile(module, path)
    if path.parent == PACKAGED:
        for stale in path.parent.glob(f"{path.name.rpartition('-')[0]}-*"):
            if stale.stem != path.stem:
                stale.unlink(missing_ok=True)
    return path


def _compile(module: str, path: Path) -> None:
    print(f"pyrpart: compiling {module}", file=sys.stderr, flush=True)
    started = time.perf_counter()
    unfinished = path.with_suffix(".part")
    _run(f"Compiling {module}", "compiler", module, str(unfinished))
    # A trial in a fresh process, which like a user's has none of the functions that numba adds.
    _run(f"Loading the code of {module}", "machine", str(unfinished))
    if object_path(module) != path:
        raise BuildError(f"The sources of {module} changed while it was being compiled. Try again.")
    unfinished.replace(path)
    print(f"pyrpart: compiled {module} in {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)


def _run(task: str, program: str, *arguments: str) -> None:
    # The user's own settings for numba must not shape the code.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", f"{__package__}.{program}", *arguments],
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise BuildError(f"{task} failed with status {done.returncode}.\n{done.stderr}")
