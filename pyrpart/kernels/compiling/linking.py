"""From a module's entries to one object file: ``python -m pyrpart.kernels.compiling.linking MODULE FILE``."""

import gc
import importlib
import re
import sys
from pathlib import Path

import llvmlite.binding as llvm

from pyrpart.kernels.compiling import machine
from pyrpart.kernels.compiling.marks import ENTRIES
from pyrpart.kernels.compiling.signatures import Signature

#: A call to one of ``machine.C_FUNCTIONS``, as numba writes it.
_C_FUNCTION = re.compile(rf'@"(?:llvm\.)?({"|".join(machine.C_FUNCTIONS)})(?:\.f64)?"')
#: A call to a C function that has one right answer, which the processor can give by itself.
_INSTRUCTION = re.compile(r'@"(sqrt|floor|ceil|trunc)"')

#: numba's ``reshape`` calls a C function for the new strides. Only contiguous arrays get that far.
_RESHAPE = """
define i32 @numba_attempt_nocopy_reshape(i64 %old_ndim, ptr %old_shape, ptr %old_strides,
        i64 %ndim, ptr %shape, ptr %strides, i64 %itemsize, i32 %is_fortran) alwaysinline {
start:
    br label %next
next:
    %axes_left = phi i64 [%ndim, %start], [%axis, %next]
    %stride = phi i64 [%itemsize, %start], [%outer_stride, %next]
    %axis = sub i64 %axes_left, 1
    %stride_place = getelementptr i64, ptr %strides, i64 %axis
    store i64 %stride, ptr %stride_place
    %length_place = getelementptr i64, ptr %shape, i64 %axis
    %length = load i64, ptr %length_place
    %outer_stride = mul i64 %stride, %length
    %more = icmp sgt i64 %axis, 0
    br i1 %more, label %next, label %done
done:
    %is_c_order = icmp eq i32 %is_fortran, 0
    %succeeded = zext i1 %is_c_order to i32
    ret i32 %succeeded
}
"""


def _link(modules: list[str], target: llvm.TargetMachine) -> llvm.ModuleRef:
    pure_functions = [
        f"declare double @pyrpart_{name}({'double, double' if name == 'pow' else 'double'}) "
        "memory(none) nounwind willreturn"
        for name in machine.C_FUNCTIONS
    ]
    whole = llvm.parse_assembly("\n".join([*pure_functions, _RESHAPE]))
    whole.triple = llvm.get_process_triple()
    whole.data_layout = str(target.target_data)
    for text in modules:
        text = _C_FUNCTION.sub(r'@"pyrpart_\1"', text)
        text = _INSTRUCTION.sub(r'@"llvm.\1.f64"', text)
        whole.link_in(llvm.parse_assembly(text))
    whole.verify()
    return whole


def _optimise(whole: llvm.ModuleRef, target: llvm.TargetMachine) -> None:
    """No fast-math flag is set anywhere, so LLVM neither reorders nor fuses floating-point operations."""
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(whole, passes)


def _refuse_outside_calls(whole: llvm.ModuleRef) -> None:
    """Neither numba's run time nor Python can be reached from the object, and allocating needs them."""
    outside = [
        each.name
        for each in (*whole.functions, *whole.global_variables)
        if each.is_declaration and not each.name.startswith(("llvm.", "pyrpart_"))
    ]
    if outside:
        callers = [
            each.name[:100]
            for each in whole.functions
            if not each.is_declaration and any(f"@{name}" in str(each) for name in outside)
        ]
        raise TypeError(
            "A kernel allocates, or needs numba or Python at run time. Look for a new array or list, "
            "arithmetic on whole arrays, `a[:] = b`, or text made at run time.\n"
            f"It uses {', '.join(outside)}\nin or under {', '.join(callers)}"
        )


def compile_module(module: str) -> bytes:
    """The object code of a module's entries."""
    from pyrpart.kernels.compiling import lowering

    importlib.import_module(module)
    entries = [function for function in ENTRIES if function.__module__ == module]
    target = machine.target_machine()
    whole = _link(lowering.lower(entries), target)

    exported = {Signature(function).symbol for function in entries}
    for each in (*whole.functions, *whole.global_variables):
        if not each.is_declaration and each.name not in exported:
            each.linkage = "internal"
    _optimise(whole, target)
    _refuse_outside_calls(whole)
    return target.emit_object(whole)


if __name__ == "__main__":
    # The compiler makes millions of objects, and looking for cycles among them takes a sixth of its time.
    gc.disable()
    code = compile_module(sys.argv[1])
    # Code that cannot be loaded ends the process. Let that be this process, and not a user's.
    machine.load(code)
    Path(sys.argv[2]).write_bytes(machine.seal(code))
