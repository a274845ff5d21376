"""Where compiled code is kept.

Each module with entries has one object file, named for the platform and for a hash of every source that
shapes it. So a stale object is never loaded: it is simply not found.
"""

import functools
import hashlib
import os
import re
import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent
#: The folder that holds the package.
ROOT = _HERE.parents[2]
PACKAGED = _HERE / "objects"
#: Why a wheel holds no compiled code, if it holds none.
FAILURE_NOTE = PACKAGED / "failure.txt"

_COMPILER = [_HERE / f"{name}.py" for name in ("signatures", "lowering", "linking")]
_IMPORT = re.compile(rb"\nfrom (pyrpart[\w.]*) import (\([^)]*\)|.*)")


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


def architecture() -> str:
    import llvmlite.binding as llvm

    return llvm.get_process_triple().partition("-")[0].replace("arm64", "aarch64")


def build_folder() -> Path:
    """Where new objects go. Checkouts that name one folder share their work."""
    return Path(os.environ.get("PYRPART_OBJECTS") or PACKAGED).resolve()


def object_path(module: str) -> Path:
    """Where the object for a module's present sources is, or else where it should be built."""
    sources = [*_sources(module).values(), *(path.read_bytes() for path in _COMPILER)]
    digest = hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]
    name = f"{module}-{sys.platform}-{architecture()}-{digest}.o"
    return PACKAGED / name if (PACKAGED / name).is_file() else build_folder() / name
