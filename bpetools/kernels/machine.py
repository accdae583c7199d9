"""Processor operations that Numba has no name for.

Each is written twice: in Python, which defines it and runs when the JIT is off, and in LLVM's
target-neutral instructions, which become vector code on x86 and Arm alike. Loads reach up to
`PADDING` bytes past the last one asked for, so the arrays that they read are padded.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bpetools.kernels.jit import COMPILED, Array, Function

PADDING = 64
STRIDE = 32  # the bytes that `flagged` takes at once
ROW = 32  # the int32 values that `least` takes at once
LANES = 16  # the int32 values that `copy_lanes` takes at once

LOW_32 = (1 << 32) - 1
SALT, SPREAD = 0x243F6A8885A308D3, 0x2545F4914F6CDD1D  # for `fold`: any odd mix of bits would do

_PAD = bytes(PADDING)
_I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 32, 64, 128))


def padded(data: bytes | memoryview) -> Array:
    """Text as kernels take it: a read-only uint8 array with `PADDING` zero bytes at the end."""
    return np.frombuffer(b"".join([data, _PAD]), np.uint8)


def _lowered(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Use `emit(builder, *arguments)`, which gets arrays as pointers and integers as int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *arguments) or _I64(0)

    def typed(*kinds: Any) -> Any:
        return types.int64(*(types.int64 if isinstance(k, types.Integer) else k for k in kinds))

    by_arity = {
        1: lambda _, a: (typed(a), generate),
        2: lambda _, a, b: (typed(a, b), generate),
        3: lambda _, a, b, c: (typed(a, b, c), generate),
        4: lambda _, a, b, c, d: (typed(a, b, c, d), generate),
    }

    def decorate(twin: Any) -> Any:
        return intrinsic(by_arity[twin.__code__.co_argcount]) if COMPILED else twin

    return decorate


def _address(builder: Any, array: Any, at: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [at]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _signed(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def _emit_item(builder: Any, array: Any, at: Any) -> Any:
    value = builder.load(builder.gep(array, [at]))
    return builder.zext(value, _I64) if value.type == _I8 else builder.sext(value, _I64)


@_lowered(_emit_item)
def item(array: Array, at: int) -> int:
    """`array[at]` as an int64, for hot loops: Numba's indexing tests for a negative index."""
    return int(array[at])


def _emit_put(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store(builder.trunc(value, array.type.pointee), builder.gep(array, [at]))


@_lowered(_emit_put)
def put(array: Array, at: int, value: int) -> None:
    """`array[at] = value`, likewise."""
    array[at] = value


def _emit_load_bytes(builder: Any, text: Any, at: Any, count: Any) -> Any:
    word = builder.load(_address(builder, text, at, _I64), align=1)
    half = builder.mul(count, _I64(4))  # two shifts, since one by 64 bits is undefined
    return builder.and_(word, builder.not_(builder.shl(builder.shl(_I64(-1), half), half)))


@_lowered(_emit_load_bytes)
def load_bytes(text: Array, at: int, count: int) -> int:
    """From 0 to 8 bytes as one little-endian integer."""
    return int.from_bytes(text[at : at + count].tobytes().ljust(8, b"\0"), "little", signed=True)


def _emit_store_bytes(builder: Any, text: Any, at: Any, word: Any) -> None:
    builder.store(word, _address(builder, text, at, _I64), align=1)


@_lowered(_emit_store_bytes)
def store_bytes(text: Array, at: int, word: int) -> None:
    """Write an integer as 8 little-endian bytes, over items of any size."""
    items = np.frombuffer(int(word).to_bytes(8, "little", signed=True), text.dtype)
    text[at : at + len(items)] = items


def _emit_fold(builder: Any, left: Any, right: Any) -> Any:
    product = builder.mul(builder.zext(left, _I128), builder.zext(right, _I128))
    high = builder.trunc(builder.lshr(product, _I128(64)), _I64)
    return builder.xor(high, builder.trunc(product, _I64))


@_lowered(_emit_fold)
def fold(left: int, right: int) -> int:
    """The two halves of a 128-bit product, exclusive-ored: a hash in one multiplication."""
    product = (int(left) % 2**64) * (int(right) % 2**64)
    return _signed(product ^ product >> 64)


def _compare(builder: Any, *arguments: Any, width: int, flags: bool) -> Any:
    """A bit for each of `width` bytes that has one of the flags in `byte`, or else equals it."""
    (array, at, byte), vector = arguments, ir.VectorType(_I8, width)
    first = builder.insert_element(vector(None), builder.trunc(byte, _I8), _I32(0))
    every = builder.shuffle_vector(first, first, ir.VectorType(_I32, width)(None))
    loaded = builder.load(_address(builder, array, at, vector), align=1)
    if flags:
        lanes = builder.icmp_unsigned("!=", builder.and_(loaded, every), vector(None))
    else:
        lanes = builder.icmp_unsigned("==", loaded, every)
    return builder.zext(builder.bitcast(lanes, ir.IntType(width)), _I64)


def _emit_flagged(builder: Any, classes: Any, at: Any, flags: Any) -> Any:
    lacking = builder.not_(_compare(builder, classes, at, flags, width=STRIDE, flags=True))
    return builder.cttz(lacking, cgutils.false_bit)


@_lowered(_emit_flagged)
def flagged(classes: Array, at: int, flags: int) -> int:
    """How many bytes in a row, up to `STRIDE`, have one of the flags."""
    return next((step for step in range(STRIDE) if not classes[at + step] & flags), STRIDE)


def _bits(lanes: Array) -> int:
    return int.from_bytes(np.packbits(lanes, bitorder="little").tobytes(), "little", signed=True)


@_lowered(lambda builder, *arguments: _compare(builder, *arguments, width=64, flags=True))
def flag_bits(classes: Array, at: int, flags: int) -> int:
    """Of 64 bytes, bit i is set if byte `at + i` has one of the flags."""
    return _bits(classes[at + np.arange(64)] & flags != 0)


@_lowered(lambda builder, *arguments: _compare(builder, *arguments, width=64, flags=False))
def equal_bits(text: Array, at: int, byte: int) -> int:
    """Of 64 bytes, bit i is set if byte `at + i` is this one."""
    return _bits(text[at + np.arange(64)] == byte)


def _emit_least(builder: Any, values: Any, at: Any) -> Any:
    loaded = builder.load(_address(builder, values, at, ir.VectorType(_I32, ROW)), align=4)
    return builder.sext(_call(builder, f"llvm.vector.reduce.smin.v{ROW}i32", _I32, loaded), _I64)


@_lowered(_emit_least)
def least(values: Array, at: int) -> int:
    """The smallest of `ROW` int32 values."""
    return int(values[at + np.arange(ROW)].min())


def _emit_copy(builder: Any, target: Any, to: Any, source: Any, at: Any) -> None:
    vector = ir.VectorType(_I32, LANES)
    loaded = builder.load(_address(builder, source, at, vector), align=4)
    builder.store(loaded, _address(builder, target, to, vector), align=4)


@_lowered(_emit_copy)
def copy_lanes(target: Array, to: int, source: Array, at: int) -> None:
    """Copy `LANES` int32 values."""
    target[to : to + LANES] = source[at : at + LANES]


def _emit_prefetch(builder: Any, array: Any, at: Any) -> None:
    address = _address(builder, array, at, _I8)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


@_lowered(_emit_prefetch)
def prefetch(array: Array, at: int) -> None:
    """Start fetching an item (counted as if the array were flat) that is needed shortly."""


@_lowered(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
def lowest_bit(bits: int) -> int:
    """The place of the lowest set bit of a positive integer."""
    return (int(bits) & -int(bits)).bit_length() - 1


@_lowered(lambda builder, bits: builder.sub(_I64(63), builder.ctlz(bits, cgutils.false_bit)))
def highest_bit(bits: int) -> int:
    """The place of the highest set bit of a positive integer."""
    return int(bits).bit_length() - 1


@_lowered(lambda builder, bits: builder.ctpop(bits))
def count_bits(bits: int) -> int:
    """The number of set bits of a positive integer."""
    return int(bits).bit_count()
