"""From a module's entries to one object file: ``python -m pyrpart.kernels.compiling.compiler MODULE FILE``.

numba turns each kernel into LLVM's language, and LLVM links and optimises them as a whole. This is the one
module that touches numba's internals, which is why the build pins numba's version. It alters them, and so it
runs in a process of its own.
"""

import gc
import importlib
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, itanium_mangler
from numba.core.runtime.context import NRTContext

from pyrpart.kernels.compiling import machine
from pyrpart.kernels.compiling.marks import ALWAYS_INLINED, ENTRIES, KERNELS
from pyrpart.kernels.compiling.signatures import DATA_WORD, SHAPE_WORD, Array, Fields, Form, Signature

#: Dividing by zero gives infinity or NaN, as in NumPy and R.
_OPTIONS: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SCALAR_TYPES: dict[type, Any] = {int: types.int64, float: types.float64, bool: types.boolean}
_WORD = ir.IntType(64)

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


def compile_module(module: str) -> bytes:
    """The object code of a module's entries."""
    importlib.import_module(module)
    entries = [function for function in ENTRIES if function.__module__ == module]
    target = machine.target_machine()
    whole = _link(_lower(entries), target)

    exported = {Signature(function).symbol for function in entries}
    for each in (*whole.functions, *whole.global_variables):
        if not each.is_declaration and each.name not in exported:
            each.linkage = "internal"
    _optimise(whole, target)
    _refuse_outside_calls(whole)
    return target.emit_object(whole)


# From Python to LLVM's language


def _lower(entries: list[Callable[..., Any]]) -> list[str]:
    """The LLVM modules for some entries and all that they call, neither linked nor optimised."""
    modules: list[str] = []
    _collect_into(modules)
    # Python owns all memory, so there are no references to count.
    NRTContext.incref = NRTContext.decref = lambda *_: None  # type: ignore[method-assign]
    for function, build in KERNELS.items():
        _register(function, build())
    wrappers = [str(_wrapper(function)) for function in entries]
    return modules + wrappers


def _symbol_prefix(function: Callable[..., Any]) -> str:
    """How the names of a kernel's compiled forms begin. "B" starts the tag that tells the forms apart."""
    mangled = itanium_mangler.mangle_identifier(f"{function.__module__}.{function.__qualname__}")
    return f"_Z{mangled.removesuffix('E')}B"


def _register(function: Callable[..., Any], compiled_form: Callable[..., Any]) -> None:
    extending.overload(function, jit_options=_OPTIONS, strict=False)(lambda *_, **__: compiled_form)


def _collect_into(modules: list[str]) -> None:
    """Have numba hand over each function's code and do no more.

    Left alone, it optimises each function and makes machine code for it, and again within every caller.
    """
    # numba's own option for this is inherited by callees, and so would compile some kernels twice.
    inlined = tuple(map(_symbol_prefix, ALWAYS_INLINED))

    class Collector(codegen.JITCodeLibrary):
        def add_ir_module(self, module: ir.Module) -> None:
            for function in module.functions:
                if function.name.startswith(inlined) and not function.is_declaration:
                    function.attributes.add("alwaysinline")
            modules.append(cgutils.normalize_ir_text(str(module)))

        def finalize(self) -> None:
            self._finalized = True

        def get_pointer_to_function(self, name: str) -> int:
            return 0

    codegen.JITCPUCodegen._library_class = Collector
    codegen.JITCPUCodegen.set_env = lambda *_: None  # type: ignore[method-assign]


def _numba_type(form: Form) -> Any:
    if isinstance(form, type):
        return _SCALAR_TYPES[form]
    if isinstance(form, Array):
        return types.Array(numba.from_dtype(form.dtype), form.ndim, "C")
    return types.BaseTuple.from_types([_numba_type(field) for field in form.fields], form.type)


def _words(builder: ir.IRBuilder, start: ir.Value) -> Iterator[ir.Value]:
    """Pointers to one word after another."""
    return (builder.gep(start, [_WORD(place)]) for place in itertools.count())


def _word_at(builder: ir.IRBuilder, address: ir.Value, place: int) -> ir.Value:
    """The word that lies ``place`` words after an address."""
    return builder.load(builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [_WORD(place)]))


def _read(context: Any, builder: ir.IRBuilder, form: Form, words: Iterator[ir.Value]) -> ir.Value:
    """The value that ``Signature.pack`` wrote."""
    kind = _numba_type(form)
    if isinstance(form, Fields):
        fields = [_read(context, builder, field, words) for field in form.fields]
        return context.make_tuple(builder, kind, fields)
    if isinstance(form, type):
        pointer = builder.bitcast(next(words), context.get_data_type(kind).as_pointer())
        return context.unpack_value(builder, kind, pointer)

    array = context.make_array(kind)(context, builder)
    description = builder.load(next(words))
    data = builder.inttoptr(_word_at(builder, description, DATA_WORD), array.data.type)
    shape_address = _word_at(builder, description, SHAPE_WORD)
    shape = [_word_at(builder, shape_address, axis) for axis in range(form.ndim)]
    strides = [_WORD(form.dtype.itemsize)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _wrapper(function: Callable[..., Any]) -> ir.Module:
    """Compile an entry, and give the C function through which Python calls it."""
    signature = Signature(function)
    argument_types = tuple(_numba_type(form) for form in signature.arguments.fields)
    compiled: Any = numba.njit(argument_types, **_OPTIONS)(function).overloads[argument_types]
    context = compiled.target_context
    result_type = compiled.signature.return_type

    module = context.create_module(signature.symbol)
    wrapper = ir.Function(module, ir.FunctionType(ir.IntType(32), [_WORD.as_pointer()] * 2), signature.symbol)
    builder = ir.IRBuilder(wrapper.append_basic_block())
    argument_words = _words(builder, wrapper.args[0])
    arguments = [_read(context, builder, form, argument_words) for form in signature.arguments.fields]
    status, result = context.call_internal_no_propagate(
        builder, compiled.fndesc, compiled.signature, arguments
    )

    if isinstance(signature.result, Fields):
        results = list(zip(cgutils.unpack_tuple(builder, result), result_type, strict=True))
    else:
        results = [] if result_type == types.none else [(result, result_type)]
    if len(results) != len(signature.result_scalars):
        raise TypeError(f"{function.__name__} returns {result_type}, which is not what its annotation says.")
    result_words = _words(builder, wrapper.args[1])
    for (value, found_type), form in zip(results, signature.result_scalars, strict=True):
        kind = _numba_type(form)
        pointer = builder.bitcast(next(result_words), context.get_data_type(kind).as_pointer())
        context.pack_value(builder, kind, context.cast(builder, value, found_type, kind), pointer)
    builder.ret(builder.zext(status.is_error, ir.IntType(32)))
    return module


# From LLVM's language to machine code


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


if __name__ == "__main__":
    # The compiler makes millions of objects, and looking for cycles among them takes a sixth of its time.
    gc.disable()
    Path(sys.argv[2]).write_bytes(machine.seal(compile_module(sys.argv[1])))
