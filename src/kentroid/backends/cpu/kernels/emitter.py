"""The vector type, and what writes the LLVM instructions of an operation on it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from .numba_internals import cgutils

I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


class Emitter:
    """Writes the instructions of one operation."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = signature.args, signature.return_type
        # Loops are unrolled by hand. LLVM's own unrolling spills registers and compiles slowly.
        builder.function.attributes.add("optsize")

    def llvm(self, numba_type: Any) -> Any:
        return self.context.get_value_type(numba_type)

    def argument(self, position: int, wanted: Any) -> Any:
        """An argument as the wanted type. A scalar fills every lane of a wanted vector."""
        value, given = self.values[position], self.types[position]
        if isinstance(given, Vector):
            return value
        if not isinstance(wanted, Vector):
            return self.context.cast(self.builder, value, given, wanted)
        scalar = self.context.cast(self.builder, value, given, wanted.dtype)
        first = self.builder.insert_element(self.llvm(wanted)(ir.Undefined), scalar, I32(0))
        return self.shuffle(first, first, [0] * wanted.lanes)

    def shuffle(self, left: Any, right: Any, lanes: Any) -> Any:
        order = ir.VectorType(I32, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(left, right, order)

    def array(self, position: int) -> Any:
        make = self.context.make_array(self.types[position])
        return make(self.context, self.builder, self.values[position])

    def address(self, pointee: Any) -> Any:
        """Where argument 0 (an array or a pointer) holds the element at index argument 1."""
        kind = self.types[1]
        if isinstance(kind, types.BaseTuple):
            parts = zip(cgutils.unpack_tuple(self.builder, self.values[1]), kind, strict=True)
            index = [self.context.cast(self.builder, *part, types.intp) for part in parts]
        else:
            index = [self.argument(1, types.intp)]
        if isinstance(self.types[0], types.CPointer):
            element = self.builder.gep(self.values[0], index)
        else:
            element = cgutils.get_item_pointer(
                self.context, self.builder, self.types[0], self.array(0), index
            )
        return self.builder.bitcast(element, pointee.as_pointer())

    def call(self, name: str, returns: Any, *values: Any) -> Any:
        """Call an LLVM intrinsic that is overloaded on its first argument."""
        kind, suffix = values[0].type, ""
        if isinstance(kind, ir.VectorType):
            kind, suffix = kind.element, f"v{kind.count}"
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(returns, [value.type for value in values]),
            f"llvm.{name}.{suffix}{kind.intrinsic_name}",
        )
        return self.builder.call(function, values)

    def compare(self, symbol: str, left: Any, right: Any, kind: Any) -> Any:
        dtype = getattr(kind, "dtype", kind)
        if isinstance(dtype, types.Float):
            return self.builder.fcmp_ordered(symbol, left, right)
        compare = self.builder.icmp_signed if dtype.signed else self.builder.icmp_unsigned
        return compare(symbol, left, right)

    def fold(self, combine: Callable[[Any, Any], Any]) -> Any:
        """Reduce argument 0 as a tree of neighbours: ((0, 1), (2, 3)), and so on."""
        value = self.values[0]
        while value.type.count > 1:
            value = combine(*self.evens_and_odds(value))
        return self.builder.extract_element(value, I32(0))

    def evens_and_odds(self, value: Any) -> list[Any]:
        return [self.shuffle(value, value, range(at, value.type.count, 2)) for at in (0, 1)]

    def interleave(self, left: Any, right: Any, run: int) -> list[Any]:
        """Runs of one or two lanes from each in turn: the low and the high half of each four.

        Staying within four lanes is how the processors' own shuffles work.
        """
        n = left.type.count
        order = (0, n, 1, n + 1) if run == 1 else (0, 1, n, n + 1)
        low = [four + at for four in range(0, n, 4) for at in order]
        return [self.shuffle(left, right, low), self.shuffle(left, right, [at + 2 for at in low])]

    def pick(self, symbol: str, left: Any, right: Any, kind: Any) -> Any:
        return self.builder.select(self.compare(symbol, left, right, kind), left, right)


def operation(result: Any, arguments: tuple[Any, ...], emit: Callable[[Emitter], Any]) -> Any:
    """What an `@intrinsic` returns: a signature, and a function that emits the code."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(Emitter(context, builder, signature, values))
        return context.get_dummy_value() if result == types.none else value

    return result(*arguments), generate


def widest(*kinds: Any) -> Any:
    """The vector among these types, or else the first of them."""
    return next((kind for kind in kinds if isinstance(kind, Vector)), types.unliteral(kinds[0]))
