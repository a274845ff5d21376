"""A numba pipeline for functions that only other compiled functions call.

numba optimises each function and makes machine code for it, then does both again within every caller,
at every level. Here only the entry does, which takes a third off the time. This is the one place that
relies on numba's private methods: were they renamed, compiling would just be slower.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Linkable(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # The engine must hold the module's variables. It makes no code for bodies marked as found elsewhere.
        whole, self._final_module = self._final_module, self._final_module.clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()
        self._final_module = whole


class LinkOnly(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Linkable(self.state.targetctx.codegen(), "pyrpart")
        return super().define_pipelines()
