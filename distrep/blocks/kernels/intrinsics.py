"""The few processor instructions that kernels need and Numba does not name."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = 8
"""Bytes that `load_word` and `store_word` touch, whatever the width of the value."""

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)
_PAIR = ir.VectorType(ir.DoubleType(), 2)


def _load_word(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], _I64.as_pointer()), align=1)

    return types.uint64(types.int64), emit


def _store_word(typing: Any, address: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], _I64.as_pointer()), align=1)

    return types.void(types.int64, types.uint64), emit


def _prefetch(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, data_cache = _I32(0), _I32(3), _I32(1)
        pointer = builder.inttoptr(args[0], cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, keep_close, data_cache])

    return types.void(types.int64), emit


def _as_float(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.uint64), emit


def _as_pointer(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], cgutils.voidptr_t)

    return types.voidptr(types.int64), emit


def _add_pair(typing: Any, address: Any, first: Any, second: Any) -> Any:
    """Add two floats to the two at an address, with one load and one store."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pair = builder.insert_element(_PAIR(None), args[1], _I32(0))
        pair = builder.insert_element(pair, args[2], _I32(1))
        pointer = builder.inttoptr(args[0], _PAIR.as_pointer())
        builder.store(builder.fadd(builder.load(pointer, align=8), pair), pointer, align=8)

    return types.void(types.int64, types.float64, types.float64), emit


def _folded_product(typing: Any, first: Any, second: Any) -> Any:
    """The two halves of a 128-bit product, XORed: every bit in affects every bit out."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.mul(*(builder.zext(word, _I128) for word in args))
        return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)

    return types.uint64(types.uint64, types.uint64), emit


def _lowest_bit(typing: Any, word: Any) -> Any:
    """The place of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


lowest_bit: Any = intrinsic(_lowest_bit)
folded_product: Any = intrinsic(_folded_product)
add_pair: Any = intrinsic(_add_pair)
load_word: Any = intrinsic(_load_word)
store_word: Any = intrinsic(_store_word)
prefetch: Any = intrinsic(_prefetch)
as_float: Any = intrinsic(_as_float)
as_pointer: Any = intrinsic(_as_pointer)

AHEAD = 64
"""How many rows ahead to prefetch: far enough for memory to answer in time."""
