"""Models of the library's functions that are not operators, and of operators on a list of unknown length."""

from __future__ import annotations

from functools import partial
from typing import Any

import typedtensor as tt
from typedtensor import nn
from typedtensor._backends.devices import META, Device
from typedtensor._core import modes
from typedtensor._core.dispatch.abstract import abstract_tensor
from typedtensor._core.tensor.base import Tensor
from typedtensor._core.tensor.spec import Size
from typedtensor._rules.dtypes import DType
from typedtensor._rules.shapes import numel, replaced
from typedtensor._rules.unknown import unknown_size

from ..core.findings import fail
from ..core.forgetting import doubt_names, forget_data
from ..core.natives import ADMITTERS, MEMBERS, NAMES, Native, attribute, method, models, models_class
from ..core.state import run
from ..core.values import (
    MISSING,
    OPAQUE,
    Array,
    Axes,
    Many,
    Opaque,
    Routine,
    current,
    is_tensor,
    unknown_bool,
)
from ..objects.attributes import new_namespace
from ..objects.calls import call
from ..objects.comparing import truth
from ..objects.iteration import collect
from ..objects.lookup import is_dunder
from .catalogue import operator
from .invoking import invoke
from .tensors import from_data


def _joined(function: Any, tensors: Any = None, *arguments: Any, **keywords: Any) -> Any:
    """`cat`, `stack` and their kin."""
    if isinstance(tensors, list):
        tensors = collect(tensors)
    if not (isinstance(tensors, Many) and isinstance(piece := current(tensors.item), Tensor)):
        return operator(function).run((tensors, *arguments), keywords)
    one = invoke(function, function.__name__, ([piece], *arguments), keywords)
    forget_data(piece)
    axis = (*arguments, keywords.get("dim", keywords.get("axis", 0)))[0]
    if function in (tt.hstack, tt.column_stack) and isinstance(one, Tensor):
        axis = min(1, one.ndim - 1)
    if not isinstance(one, Tensor) or type(axis) is not int:
        return OPAQUE
    axis %= one.ndim
    return abstract_tensor(replaced(one.shape, axis, one.shape[axis] * tensors.count), one.dtype)


for _name in ("cat", "concat", "concatenate", "stack", "vstack", "hstack", "column_stack"):
    models(f"torch.{_name}")(partial(_joined, getattr(tt, _name)))


for _name in ("tensor", "as_tensor"):
    models(f"torch.{_name}")(partial(from_data, operator(getattr(tt, _name))))


@models("torch.from_numpy")
def _from_numpy(array: Any) -> Any:
    return array.tensor if isinstance(array, Array) else OPAQUE


@models("torch.is_tensor")
def _is_tensor(value: Any) -> Any:
    return is_tensor(value) or (unknown_bool() if isinstance(value, Opaque) else False)


@models(" ".join(f"torch.nn.init.{name}" for name in nn.init.__all__ if name.endswith("_")))
def _initialize(tensor: Any, *arguments: Any, **keywords: Any) -> Any:
    forget_data(tensor)
    return tensor


@models(
    """torch.nn.utils.weight_norm torch.nn.utils.spectral_norm torch.nn.utils.remove_weight_norm
    torch.nn.utils.parametrizations.weight_norm torch.nn.utils.parametrizations.spectral_norm
    torch.nn.utils.parametrizations.orthogonal torch.nn.utils.weight_norm.weight_norm
    torch.nn.utils.parametrize.register_parametrization torch.nn.utils.parametrize.remove_parametrizations
    torch.nn.utils.prune.l1_unstructured torch.nn.utils.prune.random_unstructured torch.nn.utils.prune.remove
    torch.nn.utils.prune.ln_structured torch.nn.utils.prune.random_structured"""
)
def _reparametrize(module: Any, *arguments: Any, unsafe: Any = False, **keywords: Any) -> Any:
    if unsafe is not False:
        raise ValueError
    doubt_names(module)
    return module


@models(
    """torch.checked torch.jit.script torch.jit.unused torch.jit.ignore torch.jit.export torch.jit.interface
    torch.jit.script_if_tracing torch.jit._overload_method torch.jit.trace torch.fx.wrap torch.nn.Buffer
    torch.compiler.disable torch._dynamo.disable torch.amp.custom_fwd torch.amp.custom_bwd
    torch.cuda.amp.custom_fwd torch.cuda.amp.custom_bwd torch.autograd.function.once_differentiable
    torch.autograd.Variable"""
)
def unchanged(target: Any = MISSING, /, *arguments: Any, **keywords: Any) -> Any:
    """A function or a decorator, with or without arguments, that changes no shape."""
    return NAMES["torch.checked"] if target is MISSING else target


@models("torch.compile")
def _compile(model: Any = MISSING, **options: Any) -> Any:
    """The wrapper has attributes of its own."""
    doubt_names(model)
    return NAMES["torch.compile"] if model is MISSING else model


@models("torch.jit.annotate")
def _annotate(annotation: Any, value: Any) -> Any:
    return value


@models("torch.utils.checkpoint.checkpoint")
def _checkpoint(function: Any, *arguments: Any, **keywords: Any) -> Any:
    own = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug")
    return call(function, arguments, {key: value for key, value in keywords.items() if key not in own})


@models("torch.utils.checkpoint.checkpoint_sequential")
def _checkpoint_each(functions: Any, segments: Any, input: Any, **keywords: Any) -> Any:
    found = collect(functions)
    for function in [OPAQUE] if isinstance(found, Many) else found:
        input = call(function, (input,))
    return input


@models(
    """torch.jit.is_scripting torch.jit.is_tracing torch.onnx.is_in_onnx_export torch.compiler.is_compiling
    torch._dynamo.is_compiling torch.compiler.is_exporting torch.overrides.has_torch_function
    torch.overrides.has_torch_function_variadic torch.overrides.has_torch_function_unary
    torch._C._get_tracing_state torch.fx._symbolic_trace.is_fx_tracing"""
)
def _is_traced(*arguments: Any) -> bool:
    return False


@models("torch._assert torch._check")
def _assert(condition: Any, message: Any = "") -> None:
    if truth(condition) is False:
        text = f"this check fails: {message}" if isinstance(message, str) else "this check fails"
        fail(AssertionError(), "tensor-shape" if run.is_certain else "", text)


@models("torch.get_default_dtype")
def _default_dtype() -> Any:
    return OPAQUE if run.doubts_precision else tt.get_default_dtype()


@models("torch.set_default_dtype torch.set_default_tensor_type")
def _set_default_dtype(dtype: Any) -> None:
    """The setting is the process's, so it is not changed."""
    run.doubts_precision |= dtype is not tt.float32


def _limits(function: Any, dtype: Any = tt.float32) -> Any:
    try:
        return (
            new_namespace(dict(vars(function(dtype))), is_complete=False)
            if isinstance(dtype, DType)
            else OPAQUE
        )
    except RuntimeError:
        return OPAQUE


models("torch.finfo")(partial(_limits, tt.finfo))
models("torch.iinfo")(partial(_limits, tt.iinfo))
models_class(Device, "torch.device")(lambda *arguments, **keywords: META)

for _name in ("is_floating_point", "is_complex", "is_signed", "itemsize"):
    attribute(DType, _name)(partial(lambda name, dtype: getattr(dtype, name), _name))


def _new_size(cls: Any, sizes: Any = ()) -> Any:
    found = sizes if isinstance(sizes, Axes) else collect(sizes)
    if isinstance(found, Opaque):
        return found
    return Size(each if isinstance(each, int) else unknown_size() for each in found)


MEMBERS[Size, "__new__"] = Native(_new_size, "Size")
method(Size, "numel")(lambda shape: numel(shape) if len(shape) <= 64 else unknown_size())


def _admit_field(holder: type, name: str) -> Any:
    """The fields of the named tuples that operators return."""
    fields = getattr(holder, "_fields", ())
    if name in fields:
        return property(Native(lambda result: current(result[fields.index(name)]), name))
    return MISSING if is_dunder(name) else OPAQUE


ADMITTERS[tuple] = _admit_field


class Setting(Opaque):
    """`no_grad`, `autocast` and their kin, as a context manager or a decorator."""

    # The lower precision, None to turn autocast off, or MISSING to leave it as it is.
    precision: Any = MISSING


@models("torch.no_grad torch.enable_grad torch.inference_mode torch.set_grad_enabled torch.autograd.no_grad")
def _grad_mode(*arguments: Any, **keywords: Any) -> Any:
    return arguments[0] if arguments and isinstance(arguments[0], Routine) else Setting()


@models("torch.autocast torch.amp.autocast torch.amp.autocast_mode.autocast")
def _autocast(device_type: Any, dtype: Any = None, enabled: Any = True, cache_enabled: Any = None) -> Setting:
    is_on_cpu = isinstance(device_type, str) and device_type == "cpu"
    if truth(enabled) is False:
        return Setting(precision=None)
    dtype = dtype if dtype is not None else tt.bfloat16 if is_on_cpu else tt.float16
    # Whether it applies depends on where the tensors are, which is not followed.
    is_exact = is_on_cpu and enabled is True and isinstance(dtype, DType)
    return Setting(precision=dtype if is_exact else OPAQUE)


@models("torch.cuda.amp.autocast torch.cuda.amp.autocast_mode.autocast")
def _autocast_on_gpu(enabled: Any = True, dtype: Any = None, cache_enabled: Any = None) -> Setting:
    return _autocast("cuda", dtype, enabled)


@method(Setting, "__enter__")
def _enter(setting: Setting) -> None:
    """The `with` statement puts the mode back."""
    if setting.precision is OPAQUE:
        run.doubts_precision = True
    elif setting.precision is not MISSING:
        modes.change(autocast=setting.precision and ((META.type, setting.precision),))


method(Setting, "__exit__")(lambda setting, *exception: None)


@method(Setting, "__call__")
def _decorate(setting: Setting, function: Any) -> Any:
    if setting.precision is MISSING or not isinstance(function, Routine):
        return function

    def within(*arguments: Any, **keywords: Any) -> Any:
        with modes.using(autocast=modes.local.mode.autocast):
            _enter(setting)
            return call(function, arguments, keywords)

    wrapped = Native(within, function.name)
    wrapped.binds = True
    return wrapped
