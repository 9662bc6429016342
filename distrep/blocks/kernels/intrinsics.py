"""The few processor instructions that kernels need and Numba does not name."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = 8
"""Bytes that `load_word` and `store_word` touch, whatever the width of the value."""

_I32, _I64, _I128 = ir.IntType(32), ir.IntType(64), ir.IntType(128)
_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), 16), ir.VectorType(ir.IntType(16), 8)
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


def _add_scaled(typing: Any, target: Any, source: Any, kind: Any, count: Any, weight: Any) -> Any:
    """Add `weight` times an even `count` of numbers at `source` to the doubles at `target`.

    They are of the type that the array `kind` holds. Numba's own loops use vectors only on far
    longer rows than these.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        element, double, count = context.get_value_type(kind.dtype), ir.DoubleType(), args[3]

        def vector(address: Any, of: Any, start: Any, lanes: int) -> Any:
            pointer = builder.gep(builder.inttoptr(address, of.as_pointer()), [start])
            return builder.bitcast(pointer, ir.VectorType(of, lanes).as_pointer())

        def add(start: Any, lanes: int) -> None:
            wide, sums = ir.VectorType(double, lanes), vector(args[0], double, start, lanes)
            values = builder.load(vector(args[1], element, start, lanes), align=4)
            weights = wide(None)
            for lane in range(lanes):
                weights = builder.insert_element(weights, args[4], count.type(lane))
            added = builder.fmul(builder.fpext(values, wide), weights)
            builder.store(builder.fadd(builder.load(sums, align=8), added), sums, align=8)

        def bits(mask: int) -> Any:
            return builder.and_(count, count.type(mask))

        with cgutils.for_range_slice(builder, bits(0), bits(-8), count.type(8)) as (start, _):
            add(start, 8)
        for lanes in (4, 2):
            with builder.if_then(cgutils.is_true(builder, bits(lanes))):
                add(bits(-2 * lanes), lanes)

    return types.void(types.int64, types.int64, kind, types.int64, types.float64), emit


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


def _hex_digits(typing: Any, address: Any) -> Any:
    """Read 16 bytes at once. Gives their values as hex digits, four bits each, and then a bit for
    each byte that is a digit in lower case, one for each in upper case, and one for each dash."""
    result = types.UniTuple(types.uint64, 4)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        text = builder.load(builder.inttoptr(args[0], _BYTES.as_pointer()), align=1)

        def between(first: str, last: str) -> Any:
            above = builder.sub(text, _BYTES([ord(first)] * 16))
            return builder.icmp_unsigned("<=", above, _BYTES([ord(last) - ord(first)] * 16))

        def bits(flags: Any) -> Any:
            return builder.zext(builder.bitcast(flags, ir.IntType(16)), _I64)

        is_decimal = between("0", "9")
        # The low four bits of "a" and of "A" are 1, which is 9 short of their value.
        values = builder.select(is_decimal, text, builder.add(text, _BYTES([9] * 16)))
        pairs = builder.bitcast(builder.and_(values, _BYTES([15] * 16)), _SHORTS)
        pairs = builder.or_(pairs, builder.lshr(pairs, _SHORTS([4] * 8)))
        digits = builder.bitcast(builder.trunc(pairs, ir.VectorType(ir.IntType(8), 8)), _I64)
        cases = (builder.or_(is_decimal, between(*letters)) for letters in ("af", "AF"))
        flags = map(bits, (*cases, between("-", "-")))
        return context.make_tuple(builder, result, [digits, *flags])

    return result(types.int64), emit


hex_digits: Any = intrinsic(_hex_digits)
lowest_bit: Any = intrinsic(_lowest_bit)
folded_product: Any = intrinsic(_folded_product)
add_pair: Any = intrinsic(_add_pair)
add_scaled: Any = intrinsic(_add_scaled)
load_word: Any = intrinsic(_load_word)
store_word: Any = intrinsic(_store_word)
prefetch: Any = intrinsic(_prefetch)
as_float: Any = intrinsic(_as_float)
as_pointer: Any = intrinsic(_as_pointer)

AHEAD = 64
"""How many rows ahead to prefetch: far enough for memory to answer in time."""
