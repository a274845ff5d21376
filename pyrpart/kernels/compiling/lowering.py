"""From Python to LLVM's language, by numba. This runs in a process of its own, since it alters numba.

It is the one module that touches numba's internals, which is why the build pins numba's version.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, itanium_mangler
from numba.core.runtime.context import NRTContext

from pyrpart.kernels.compiling.marks import ALWAYS_INLINED, KERNELS
from pyrpart.kernels.compiling.signatures import DATA_WORD, SHAPE_WORD, Array, Fields, Form, Scalar, Signature

#: Dividing by zero gives infinity or NaN, as in NumPy and R.
_OPTIONS: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_SCALAR_TYPES = {int: types.int64, float: types.float64, bool: types.boolean}
_WORD = ir.IntType(64)


def lower(entries: list[Callable[..., Any]]) -> list[str]:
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
    if isinstance(form, Scalar):
        return _SCALAR_TYPES[form.type]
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
    if isinstance(form, Scalar):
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
