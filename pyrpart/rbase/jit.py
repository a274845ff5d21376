"""When plain-Python kernels are interpreted, and when numba compiles them.

One source serves both ways. A small job is interpreted, so it never waits for numba to load or
compile. Once interpreting would cost more than that wait, the compiled code is used from then on.
"""

import contextlib
import functools
import gc
import hashlib
import sys
import threading
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

#: Seconds of interpreting that justify loading numba and cached code.
_LOAD_SECONDS = 0.15
#: Seconds of interpreting that justify a slow compilation.
_PATIENCE_SECONDS = 4.0

#: Overrides the policy, so that tests can compare both ways.
forced: Literal["interpreted", "compiled"] | None = None

_unregistered: list[Callable[[Any], object]] = []
_kernels: set[Callable[..., Any]] = set()
_lock = threading.Lock()


def _mark(function: Function, **options: bool) -> Function:
    _kernels.add(function)

    def register(extending: Any) -> None:
        from pyrpart.rbase.jit_pipeline import LinkOnly

        extending.register_jitable(error_model="numpy", pipeline_class=LinkOnly, **options)(function)

    _unregistered.append(register)
    return function


def kernel(function: Function) -> Function:
    """Mark a function that entries may call. It must not allocate arrays or return them."""
    # Reference counting is off, as it costs far more than the work in functions called per row.
    return _mark(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """Mark a ``kernel`` that is called for each row or cut, and so is compiled into its callers."""
    # This is LLVM's inlining. numba's own, inline="always", drops writes to the arrays of a tuple.
    return _mark(function, _nrt=False, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Mark a function that entries may call, and that allocates arrays."""
    return _mark(function)


def native(build: Callable[[], Callable[..., Any]]) -> Callable[[Function], Function]:
    """Mark a function whose compiled form is the one that ``build`` returns, once numba is loaded."""

    def mark(function: Function) -> Function:
        _unregistered.append(lambda ext: ext.overload(function, strict=False)(lambda *_: build()))
        return function

    return mark


class Entry:
    """A kernel that Python calls. One with a ``title`` is slow to compile, and announces that by it."""

    #: Set once a slow entry runs compiled: the quick ones then follow without delay.
    _warm = False

    def __init__(self, function: Callable[..., Any], title: str = "") -> None:
        self._function = function
        self._title = title
        self._interpreted = np.errstate(all="ignore")(function)
        self._spent = 0.0
        self._compiled: Any = None

    def pick(self, seconds: float) -> Callable[..., Any]:
        """The version to run for a job that would take ``seconds`` if interpreted."""
        if forced == "interpreted":
            return self._interpreted
        if self._compiled is None:
            self._spent += float("inf") if forced else seconds
            if self._spent > _LOAD_SECONDS or Entry._warm:
                with _lock:
                    self._consider_compiling()
        return self._compiled or self._interpreted

    def prepare(self, seconds: float, *arguments: Any) -> None:
        """Do in this thread, where Ctrl-C can end it, any compiling that a coming job calls for."""
        self.pick(seconds)
        if forced != "interpreted" and self._compiled is not None and not self._compiled.signatures:
            self._compiled.compile(tuple(map(self._compiled.typeof_pyval, arguments)))

    def _consider_compiling(self) -> None:
        if self._compiled is not None:
            return
        dispatcher, cached = self._dispatcher
        worth_it = self._spent > _PATIENCE_SECONDS if self._title else self._spent > 0.5 or Entry._warm
        if not (cached or worth_it):
            return
        if self._title and not cached:
            print(f"pyrpart: compiling the {self._title}, once only; this takes about 20 s.", file=sys.stderr)
        self._compiled = dispatcher
        Entry._warm |= bool(self._title)

    def _fingerprint(self) -> str:
        """numba's cache watches only the entry's own file. This stands for the folders that it draws on."""
        used = [each for each in self._function.__globals__.values() if isinstance(each, types.FunctionType)]
        folders = {
            Path(each.__code__.co_filename).parent for each in (self._function, *_kernels.intersection(used))
        }
        stamps = sorted((path.name, path.stat().st_mtime) for each in folders for path in each.glob("*.py"))
        versions = sys.modules["numba"].__version__, sys.version
        return hashlib.sha256(repr((self._title, stamps, versions)).encode()).hexdigest()[:12]

    @functools.cached_property
    def _dispatcher(self) -> tuple[Any, bool]:
        """numba's dispatcher, and whether its code is already on disk."""
        import numba
        from numba import extending

        while _unregistered:
            _unregistered.pop()(extending)
        twin = types.FunctionType(self._function.__code__, self._function.__globals__)
        twin.__qualname__ = f"{self._function.__name__}_{self._fingerprint()}"
        jit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        try:
            dispatcher = jit(cache=True)(twin)
            cached = any(Path(dispatcher.stats.cache_path).glob(f"*{twin.__qualname__}*.nbc"))
        except RuntimeError:  # No folder is writable.
            dispatcher, cached = jit()(twin), False
        dispatcher.compile = _without_collection()(dispatcher.compile)
        return dispatcher, cached


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and collecting cycles among them takes a sixth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def entry(function: Callable[..., Any]) -> Entry:
    """Mark a function that Python calls, and that compiles in a second or two."""
    return Entry(function)
