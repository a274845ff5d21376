"""A memory fence, for kernels that hand a result to other threads without a lock."""

from collections.abc import Callable
from typing import Any

from pyrpart.kernels.compiling import native


def _compiled_fence() -> Callable[..., Any]:
    from numba import extending, types

    @extending.intrinsic
    def fence(_context: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
            builder.fence("acq_rel")
            return context.get_dummy_value()

        return types.void(), generate

    return lambda: fence()  # type: ignore


@native(_compiled_fence)
def memory_fence() -> None:
    """A thread that sees a write from after this fence sees, after its own fence, all those from before it.

    Python's own lock sees to that when kernels are interpreted.
    """
