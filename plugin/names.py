"""The qualified names of the stubs' classes. The stub generator takes them from here too."""

from typing import NamedTuple

from typedtensor._core.tensor.hierarchy import FAMILIES, RANKS, Family, class_name
from typedtensor._rules import dtypes

STATIC = "typedtensor._static"
TENSOR = "typedtensor._core.tensor.base.Tensor"
METHODS = "typedtensor._core.tensor.methods.Methods"
# The stubs keep what they infer by themselves under `if not` this name.
PLUGIN_FLAG = "TYPEDTENSOR_PLUGIN"
UNKNOWN = f"{STATIC}.Unknown"
DIM = f"{STATIC}.Dim"
SHAPE = f"{STATIC}.Shape"
ANY_TENSOR = f"{STATIC}.AnyTensor"
# An unknown tensor that is also assignable to a type variable or a subclass.
ANY_SUBCLASS = f"{STATIC}.AnyTensorSubclass"
PARAMETER = "typedtensor.nn.parameter.Parameter"
MODULE = "typedtensor.nn.modules.module.Module"
SEQUENTIAL = "typedtensor.nn.modules.container.Sequential"
# The type variable in which a layer keeps the arguments that are not sizes.
SETTINGS = "Settings"
# The attribute under which a tensor's type keeps the name of its dtype variable.
DTYPE_VARIABLE = "<dtype>"
DTYPE = "typedtensor._rules.dtypes.DType"
DEVICE = "typedtensor._backends.devices.Device"
SIZE_TYPES = "typedtensor._rules.size_types"
DIM_ALIAS = f"{SIZE_TYPES}.Dim"
ADD, SUB, MUL, DIV = ARITHMETIC = tuple(f"{SIZE_TYPES}.{name}" for name in ("Add", "Sub", "Mul", "Div"))
TENSOR_OF = "typedtensor.TensorOf"
PYTORCH = "typedtensor.torch"
TORCH_TENSOR = "torch._tensor.Tensor"
TORCH_MODULE = "torch.nn.modules.module.Module"

EVERY_DTYPE = FAMILIES[0]
# The families in which a parameter keeps its dtype and shape.
PARAMETER_FAMILIES = tuple(family for family in FAMILIES if set(family.dtypes) <= set(dtypes.FLOATING))


class TensorClass(NamedTuple):
    family: Family
    rank: int | None


def declared_name(family: Family, rank: int | None) -> str:
    """The class that users write."""
    name = class_name(family.name, rank)
    return TENSOR if name == "Tensor" else f"typedtensor.{name}"


def any_dtype_name(rank: int | None) -> str:
    """The class of a result whose dtype is unknown. It is assignable to each class of its rank."""
    return class_name(ANY_TENSOR, rank)


def any_rank_name(family: Family) -> str:
    """The class of a result whose rank is unknown. It is assignable to each class of its family."""
    return ANY_TENSOR if family is EVERY_DTYPE else f"{STATIC}.AnyRank{family.name}"


def parameter_name(family: Family, rank: int) -> str:
    return f"{STATIC}.{class_name(family.name.replace('Tensor', 'Parameter'), rank)}"


DECLARED = {declared_name(f, rank): TensorClass(f, rank) for f in FAMILIES for rank in (None, *RANKS)}
FOR_PYTORCH = frozenset(f"{PYTORCH}.{class_name(each.family.name, each.rank)}" for each in DECLARED.values())
PARAMETERS = {parameter_name(f, rank): TensorClass(f, rank) for f in PARAMETER_FAMILIES for rank in RANKS}
TENSOR_CLASSES = {
    **DECLARED,
    **{any_dtype_name(rank): TensorClass(EVERY_DTYPE, rank) for rank in RANKS},
    **{any_rank_name(family): TensorClass(family, None) for family in FAMILIES},
    **PARAMETERS,
}


def is_library(fullname: str) -> bool:
    return fullname.partition(".")[0] == "typedtensor"


def family_of(held: frozenset[dtypes.DType]) -> Family:
    return min(
        (family for family in FAMILIES if held <= set(family.dtypes)), key=lambda family: len(family.dtypes)
    )
