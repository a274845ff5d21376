"""When plain-Python kernels are interpreted, and when numba compiles them.

One source serves both ways. A small job is interpreted, so it never waits for numba to load or
compile. Once interpreting would cost more than that wait, the compiled code is used from then on.
"""

import functools
import hashlib
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

#: Seconds of interpreting that justify loading numba and cached code.
_LOAD_SECONDS = 0.15

#: Overrides the policy, so that tests can compare both ways.
forced: Literal["interpreted", "compiled"] | None = None

_unregistered: list[Callable[[Any], object]] = []
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Mark a function that entries may call. It must not allocate arrays or return them."""
    # Reference counting is off, as it costs far more than the work in functions called per row.
    _unregistered.append(lambda ext: ext.register_jitable(_nrt=False, error_model="numpy")(function))
    return function


def inner_kernel(function: Function) -> Function:
    """Mark a ``kernel`` that is called for each row or cut, and so is compiled into its callers."""
    _unregistered.append(
        lambda ext: ext.register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)
    )
    return function


def allocating_kernel(function: Function) -> Function:
    """Mark a function that entries may call, and that allocates arrays."""
    _unregistered.append(lambda ext: ext.register_jitable(error_model="numpy")(function))
    return function


def native(build: Callable[[], Callable[..., Any]]) -> Callable[[Function], Function]:
    """Mark a function whose compiled form is the one that ``build`` returns, once numba is loaded."""

    def mark(function: Function) -> Function:
        _unregistered.append(lambda ext: ext.overload(function, strict=False)(lambda *_: build()))
        return function

    return mark


class Entry:
    """A kernel that Python calls. It may use the kernels in its own folder."""

    #: Set once a slow entry runs compiled: the quick ones then follow without delay.
    _warm = False

    def __init__(self, function: Callable[..., Any], *, slow: bool = False) -> None:
        self._function = function
        self._slow = slow
        self._interpreted = np.errstate(all="ignore")(function)
        self._spent = 0.0
        self._compiled: Callable[..., Any] | None = None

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
        chosen: Any = self.pick(seconds)
        if chosen is self._compiled and not chosen.signatures:
            chosen.compile(tuple(map(chosen.typeof_pyval, arguments)))

    def _consider_compiling(self) -> None:
        if self._compiled is not None:
            return
        dispatcher, cached = self._dispatcher
        if not (cached or Entry._warm or self._spent > (3.0 if self._slow else 0.5)):
            return
        if self._slow and not cached:
            print(
                "pyrpart: compiling the tree grower; this happens once and takes a moment.", file=sys.stderr
            )
        self._compiled = dispatcher
        Entry._warm |= self._slow

    @functools.cached_property
    def _dispatcher(self) -> tuple[Any, bool]:
        """numba's dispatcher, and whether its code is already on disk."""
        import numba
        from numba import extending

        while _unregistered:
            _unregistered.pop()(extending)

        # numba's cache watches only the entry's own file, so the name stands for all that it calls.
        source = Path(self._function.__code__.co_filename)
        stamps = [(path.name, path.stat().st_mtime) for path in sorted(source.parent.glob("*.py"))]
        digest = hashlib.sha256(repr((stamps, numba.__version__, sys.version)).encode()).hexdigest()
        twin = types.FunctionType(self._function.__code__, self._function.__globals__)
        twin.__qualname__ = f"{self._function.__name__}_{digest[:12]}"

        compile_with = functools.partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        try:
            dispatcher = compile_with(cache=True)(twin)
        except RuntimeError:  # No folder is writable.
            return compile_with()(twin), False
        return dispatcher, any(Path(dispatcher.stats.cache_path).glob(f"*{twin.__qualname__}*.nbc"))


def entry(function: Callable[..., Any]) -> Entry:
    """Mark a function that Python calls, and that compiles in a second or two."""
    return Entry(function)


def slow_entry(function: Callable[..., Any]) -> Entry:
    """Mark a function that Python calls, and whose compilation is long enough to announce."""
    return Entry(function, slow=True)
