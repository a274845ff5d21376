"""Calling a kernel from Python."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from pyrpart.common.errors import match_choice, warn
from pyrpart.kernels.compiling import objects
from pyrpart.kernels.compiling.marks import ENTRIES, KERNELS, Function
from pyrpart.kernels.compiling.signatures import Packed, Signature

#: "auto" falls back on interpreting if there is no compiled code to run. "compiled" raises an error instead.
mode = match_choice(
    "PYRPART_KERNELS", os.environ.get("PYRPART_KERNELS") or "auto", ("auto", "compiled", "interpreted")
)

#: It takes the words of the arguments and a place for those of the results, and gives 0 for success.
#: ctypes releases the GIL for the call.
_Compiled = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)

Value = TypeVar("Value", bound=tuple[Any, ...])

_loading = threading.RLock()
_engines: dict[str, Any] = {}

if hasattr(os, "register_at_fork"):
    # Otherwise a child could inherit the lock from a thread that it does not have.
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


@contextlib.contextmanager
def interpreted() -> Iterator[None]:
    """Run the kernels as plain Python, in every thread, for debugging or to compare the two ways."""
    global mode
    before = mode
    mode = "interpreted"
    try:
        yield
    finally:
        mode = before


def _load(module: str) -> Any:
    from pyrpart.kernels.compiling import machine

    machine.check_executable_memory()
    path = objects.object_path(module)
    if not path.is_file():
        if objects.FAILURE_NOTE.is_file():
            raise OSError(f"it could not be built: {objects.FAILURE_NOTE.read_text('utf-8')}")
        is_checkout = (objects.ROOT / "hatch_build.py").is_file()
        if not (is_checkout and importlib.util.find_spec("numba")):
            raise OSError(f"none was built from {module} as it now is; install pyrpart again")
        objects.build([module])
    return machine.load(machine.unseal(path.read_bytes()))


def _find(module: str, symbol: str) -> Callable[..., int] | None:
    """An entry's compiled code, or None if the package has had to fall back on interpreting."""
    global mode
    with _loading:
        if mode == "interpreted":
            return None
        try:
            if module not in _engines:
                _engines[module] = _load(module)
                # It is never freed, since an interrupted fit's threads may be in it as Python exits.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(_engines[module]))
            address = _engines[module].get_function_address(symbol)
            if not address:
                raise OSError("the package has changed since it was imported; restart Python")
        except (ImportError, OSError) as error:
            problem = f"pyrpart cannot use its compiled code ({error})."
            if mode == "compiled":
                raise RuntimeError(problem) from error
            mode = "interpreted"
            warn(f"{problem} Results are the same, but fits are hundreds of times slower.")
            return None
    return _Compiled(address)


def packed(value: Value) -> Value:
    """What to pass to entries in place of a tuple that many calls share. It serves for nothing else."""
    return cast(Value, Packed(value))


def readable(values: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    """The values as an entry takes them: of this type, contiguous and aligned. Copied only if need be."""
    values = np.asarray(values, dtype, order="C")
    return values if values.flags.aligned else values.copy()


def entry(function: Function) -> Function:
    """Mark a kernel that Python calls, with positional arguments. Its annotations are its compiled types.

    It takes ``int``, ``float``, ``bool``, arrays as ``common/arrays.py`` spells them, and tuples or
    NamedTuples of these. It returns None, a scalar, or a tuple or NamedTuple of scalars. Read-only arrays are
    let in, so the caller must itself make any array that the kernel writes to.
    """
    signature = functools.cache(lambda: Signature(function))
    compiled: Callable[..., int] | None = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        form = signature()
        words = form.pack(arguments)
        if compiled is None and mode != "interpreted":
            compiled = _find(function.__module__, form.symbol)
        if compiled is None or mode == "interpreted":
            with np.errstate(all="ignore"):
                return function(*(each.value if type(each) is Packed else each for each in arguments))
        results = form.result_buffer()
        if compiled(words, results):
            raise RuntimeError(
                f"The kernel {function.__name__} raised an error. Set PYRPART_KERNELS=interpreted to see it."
            )
        return form.unpack(results)

    KERNELS[call] = lambda: function
    ENTRIES.append(function)
    return cast(Function, call)
