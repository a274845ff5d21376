"""Putting an object file into this process. Only llvmlite is needed: no numba, compiler or linker.

``python -m pyrpart.kernels.compiling.machine FILE`` tries that, and fails if it cannot be done.
"""

import ctypes
import functools
import sys
import zlib
from pathlib import Path

import llvmlite.binding as llvm

#: The functions whose last bit depends on the C library. Kernels get them from the one that ``math`` uses,
#: under names of their own, which LLVM neither rewrites nor looks for in some other library.
C_FUNCTIONS = ("exp", "expm1", "log", "log1p", "log2", "log10", "pow")
_C_LIBRARY = {"win32": "ucrtbase", "linux": "libm.so.6"}.get(sys.platform)

#: What the level "x86-64-v2" adds. Laptops have had it since about 2010, and NumPy 2.4 needs it too.
_X86_64_V2 = ("cx16", "popcnt", "sse3", "sse4.1", "sse4.2", "ssse3")

#: If LLVM cannot find some function that an object calls, llvmlite says nothing, and the first call ends the
#: process. But LLVM then fills in no outside address at all, so this one tells whether all were found.
_PROBE = """
declare double @pyrpart_exp(double)
@pyrpart_probe = global ptr @pyrpart_exp
"""


def architecture() -> str:
    return llvm.get_process_triple().partition("-")[0].replace("arm64", "aarch64")


def check_executable_memory() -> None:
    """A system may refuse it, as systemd does under ``MemoryDenyWriteExecute``."""
    try:
        llvm.check_jit_execution()
    except OSError as error:
        raise OSError("this system does not let a program make memory executable") from error


@functools.cache
def _has_x86_64_v2() -> bool:
    features = llvm.get_host_cpu_features()
    return all(features.get(each) for each in _X86_64_V2)


def target_machine() -> llvm.TargetMachine:
    """The oldest processor of this kind that is still in use, so that one wheel serves them all."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    if architecture() != "x86_64":
        return target.create_target_machine("generic", opt=3, codemodel="jitdefault", jit=True)
    if not _has_x86_64_v2():
        raise OSError("this processor is older than x86-64-v2")
    return target.create_target_machine("x86-64-v2", opt=3, reloc="static", codemodel="jitdefault", jit=True)


def load(code: bytes) -> llvm.ExecutionEngine:
    """Make an object's code ready to run, for as long as the result lives."""
    library = ctypes.CDLL(_C_LIBRARY)
    prefix = "_" if sys.platform == "darwin" else ""
    for name in C_FUNCTIONS:
        address = ctypes.cast(library[name], ctypes.c_void_p).value
        for symbol in {f"pyrpart_{name}", f"{prefix}pyrpart_{name}"}:
            llvm.add_symbol(symbol, address)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_PROBE), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    if not ctypes.c_void_p.from_address(engine.get_global_value_address("pyrpart_probe")).value:
        raise OSError("it calls a function that this process does not have")
    return engine


def seal(code: bytes) -> bytes:
    """The code followed by its checksum, since LLVM ends the process if given a damaged object."""
    return code + zlib.crc32(code).to_bytes(4, "little")


def unseal(sealed: bytes) -> bytes:
    code = sealed[:-4]
    if not code or seal(code) != sealed:
        raise OSError("its file is damaged; install pyrpart again")
    return code


if __name__ == "__main__":
    load(unseal(Path(sys.argv[1]).read_bytes()))
