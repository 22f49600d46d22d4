"""Compiles a log density and its gradient to the C function that nutpie calls.

Its signature is (dim, point, gradient, logp, addresses of the data) -> status, and nutpie takes a
positive status for a divergence. A small graph is unrolled; any other goes through Numba.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
import numpy as np
import pytensor
from numba.core.types import CPointer, double, int64, uint64, voidptr
from pytensor.graph import Variable

from validation.models.graphs.unrolling import DECLARATIONS, CannotUnroll, Listing, spelled, unroll

_UNROLLED = """
{declarations}
define i64 @function(i64 %dim, ptr %point, ptr %gradient, ptr %logp, ptr %addresses) {{
{body}
%status = fptoui double {status} to i64
ret i64 %status
}}
"""

# Numba cannot spread a list of arrays of mixed shapes over arguments, so the call is written out.
_WRAPPER = """
def log_density(dim, point, gradient, logp, addresses):
    try:
        value, slope = function(carray(point, {dim}), {data})
    except Exception:
        return 1
    logp[0] = total = value.item()
    for i in range({dim}):
        gradient[i] = slope[i]
        total += slope[i]
    return 0 if np.isfinite(total) else 1
"""


class CFunction(NamedTuple):
    """Machine code, which lives as long as its `owner`."""

    address: int
    owner: Any


def compile_log_density(
    logp: Variable, gradient: Variable, point: Variable, data: Sequence[Variable]
) -> CFunction:
    """By the cheaper of the two routes that can take the graph."""
    try:
        return by_unrolling(logp, gradient, point, data)
    except CannotUnroll:
        return by_numba(logp, gradient, point, data)


def by_unrolling(
    logp: Variable, gradient: Variable, point: Variable, data: Sequence[Variable]
) -> CFunction:
    listing = Listing()

    def load(pointer: str, variable: Variable) -> np.ndarray:
        registers = np.empty(variable.type.shape, dtype=object)
        kind = {"float64": "double", "float32": "float"}.get(variable.dtype)
        if kind is None:
            raise CannotUnroll
        for i in range(registers.size):
            address = listing.emit(f"getelementptr {kind}, ptr {pointer}, i64 {i}")
            x = listing.emit(f"load {kind}, ptr {{}}", address)
            registers.flat[i] = (
                x if kind == "double" else listing.emit("fpext float {} to double", x)
            )
        return registers

    given = {point: load("%point", point)}
    for i, variable in enumerate(data):
        slot = listing.emit(f"getelementptr ptr, ptr %addresses, i64 {i}")
        given[variable] = load(listing.emit("load ptr, ptr {}", slot).name, variable)
    value, slopes = unroll(listing, [logp, gradient], given)
    listing.append(f"store double {spelled(value.item())}, ptr %logp")
    for i, slope in enumerate(slopes):
        address = listing.emit(f"getelementptr double, ptr %gradient, i64 {i}")
        listing.append(f"store double {spelled(slope)}, ptr {address.name}")
    size = listing.call("fabs", sum(slopes, value.item()))
    status = listing.select("olt", size, np.inf, 0, 1)
    body = "\n".join(listing)
    return assemble(_UNROLLED.format(declarations=DECLARATIONS, body=body, status=status.name))


def by_numba(
    logp: Variable, gradient: Variable, point: Variable, data: Sequence[Variable]
) -> CFunction:
    function = pytensor.function(
        [point, *data], [logp, gradient], mode="NUMBA", on_unused_input="ignore"
    )
    arrays = [f"carray(addresses[{i}], {x.type.shape}, np.{x.dtype})" for i, x in enumerate(data)]
    scope: dict[str, Any] = {"function": function.vm.jit_fn, "carray": numba.carray, "np": np}
    exec(_WRAPPER.format(dim=point.type.shape[0], data=", ".join(arrays)), scope)
    vector = CPointer(double)
    signature = int64(uint64, vector, vector, vector, CPointer(voidptr))
    compiled: Any = numba.cfunc(signature)(scope["log_density"])
    return CFunction(compiled.address, compiled)


def assemble(source: str) -> CFunction:
    """Compile an LLVM module that defines @function."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # Optimising would take longer than the sampling that it could shorten.
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    # The global context is never freed, so it outlives the engine in any order of collection.
    module = llvm.parse_assembly(source, llvm.get_global_context())
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return CFunction(engine.get_function_address("function"), engine)
