"""What kernels loop over: plain steps, the set bits of a mask, and tasks shared among threads."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model

from .emitter import I64, Emitter, operation
from .numba_internals import RefType, cgutils, iternext_impl


class _Loop(types.SimpleIteratorType):
    """A counter in memory, a limit and a step. `_ADVANCE[name]` gives the next item."""

    def __init__(self, name: str, yields: Any = types.int64) -> None:
        super().__init__(name, yields)


@register_model(_Loop)
class _LoopModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        counter = ("counter", types.CPointer(types.int64))
        super().__init__(manager, kind, [counter, ("limit", types.int64), ("step", types.int64)])


def _start(e: Emitter, counter: Any, limit: Any, step: Any) -> Any:
    return cgutils.make_anonymous_struct(e.builder, [counter, limit, step])


def _draw(builder: Any, counter: Any) -> Any:
    return builder.atomic_rmw("add", counter, I64(1), "monotonic")


def _next_step(builder: Any, counter: Any, limit: Any, step: Any) -> tuple[Any, Any]:
    value = builder.load(counter)
    builder.assume(builder.icmp_signed(">=", value, I64(0)))
    builder.store(builder.add(value, step, flags=["nsw", "nuw"]), counter)
    return builder.icmp_signed("<", value, limit), value


def _next_bit(builder: Any, counter: Any, *_: Any) -> tuple[Any, Any]:
    mask = builder.load(counter)
    builder.store(builder.and_(mask, builder.sub(mask, I64(1))), counter)
    return builder.icmp_signed("!=", mask, I64(0)), builder.cttz(mask, cgutils.false_bit)


def _next_span(builder: Any, counter: Any, limit: Any, step: Any) -> tuple[Any, Any]:
    start = builder.mul(_draw(builder, counter), step)
    end = builder.add(start, step)
    stop = builder.select(builder.icmp_unsigned("<", end, limit), end, limit)
    return builder.icmp_unsigned("<", start, limit), cgutils.pack_array(builder, [start, stop])


_ADVANCE: dict[str, Callable[..., tuple[Any, Any]]] = {
    "walk": _next_step,
    "set_bits": _next_bit,
    "spans": _next_span,
}


@lower_builtin("iternext", _Loop)
@iternext_impl(RefType.UNTRACKED)
def _advance(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    state = cgutils.unpack_tuple(builder, values[0], 3)
    valid, item = _ADVANCE[signature.args[0].name](builder, *state)
    result.set_valid(valid)
    result.yield_(item)


@intrinsic
def walk(_: Any, start: Any, stop: Any, step: Any) -> Any:
    """`range` for a start of 0 or more and a positive step. Its indices need no sign test."""

    def emit(e: Emitter) -> Any:
        first, limit, size = (e.argument(at, types.int64) for at in range(3))
        return _start(e, cgutils.alloca_once_value(e.builder, first), limit, size)

    return operation(_Loop("walk"), (start, stop, step), emit)


@intrinsic
def set_bits(_: Any, mask: Any) -> Any:
    """The positions of a mask's set bits, lowest first."""

    def emit(e: Emitter) -> Any:
        counter = cgutils.alloca_once_value(e.builder, e.argument(0, types.int64))
        return _start(e, counter, I64(0), I64(0))

    return operation(_Loop("set_bits"), (mask,), emit)


@intrinsic
def spans(_: Any, tickets: Any, total: Any, size: Any) -> Any:
    """The (start, stop) of each span of `size` items that this thread claims.

    `tickets` is the counter from which all threads draw their task numbers.
    """
    return operation(
        _Loop("spans", types.UniTuple(types.int64, 2)),
        (tickets, total, size),
        lambda e: _start(
            e, e.array(0).data, e.argument(1, types.int64), e.argument(2, types.int64)
        ),
    )


@intrinsic
def claim(_: Any, tickets: Any) -> Any:
    """The next task number, which may lie past the last task."""
    return operation(types.int64, (tickets,), lambda e: _draw(e.builder, e.array(0).data))
