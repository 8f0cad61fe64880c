"""Whether the model still runs after `to`: on another device, and in other dtypes."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from beartype.roar import BeartypeCallHintViolation

from .framework import history, name_of
from .inquiry import Inquiry, Skipped, quoted
from .running import Result
from .watching import Event

# The last is for `left_behind[moved]` and `left_behind[index] = moved`.
_MIXED_DEVICES = re.compile(
    r"(same|different|expected|one) device|^[gs]etitem: .* has no data", re.IGNORECASE
)


def check_device(inquiry: Inquiry) -> None:
    runner = inquiry.runner
    if runner.is_lazy:
        raise Skipped("the model makes its parameters as it runs")
    result = inquiry.converted_run("meta")
    strays = [
        path
        for path, each in result.outputs.items()
        if not each.is_meta and each.ndim and each.is_floating_point()
    ]
    if result.error is None and not strays:
        return
    if result.error is not None and not _MIXED_DEVICES.search(str(result.error)):
        raise Skipped(f"{'training' if result.trial.training else 'the model'} needs values at {result.spot}")
    words = re.findall(r"\w+", result.spot.source)

    def is_stray(event: Event, _: object) -> bool:
        return (
            event.values is not None and bool(event.shape) and (result.error is None or event.name in words)
        )

    made = runner.run(result.trial, watch=True).first(is_stray)
    fault = (
        quoted(result.error) if result.error else f"the result{strays[0]} is not on the device of the inputs"
    )
    fix = "make tensors with device=x.device, and keep constants with register_buffer"
    spot = made or (result.spot if result.error else None)
    inquiry.find("device", f"a tensor stays behind when the model moves: {fault}", spot, fix)


def check_dtypes(inquiry: Inquiry) -> None:
    if inquiry.has_nan(inquiry.base):
        spot = inquiry.runner.run(inquiry.base.trial, watch=True).first(
            lambda event, _: np.isnan(event.values).any()
        )
        fix = "keep what goes into log, sqrt and division above 0, and mask no whole row; or give real inputs"
        inquiry.find("dtypes", "the result holds NaN", spot, fix)
        return
    for dtype in inquiry.dtypes:
        _check_dtype(inquiry, dtype)


def _check_dtype(inquiry: Inquiry, dtype: Any) -> None:
    result, name = inquiry.converted_run(dtype), name_of(dtype)
    if isinstance(result.error, BeartypeCallHintViolation):
        fix = "cast what is made in the body; annotate with FloatingTensor or TensorOf to allow other dtypes"
        inquiry.find("dtypes", f"in {name} it fails: {quoted(result.error)}", result.spot, fix)
    elif result.error is not None and "not implemented for" in str(result.error):
        inquiry.skipped["dtypes"] = f"an operator at {result.spot} has no {name} on this device"
    elif result.error is not None:
        fix = "make tensors with dtype=x.dtype, cast back after .float(), and fill with finfo(x.dtype).min"
        inquiry.find("dtypes", f"in {name} it fails: {quoted(result.error)}", result.spot, fix)
    elif not _check_range(inquiry, result, dtype):
        _check_promotion(inquiry, result, dtype)


def _overflows(usual: Any, converted: Any) -> bool:
    return bool(usual.shape == converted.shape and (np.isfinite(usual) & ~np.isfinite(converted)).any())


def _check_range(inquiry: Inquiry, result: Result, dtype: Any) -> bool:
    runner, values_of, base = inquiry.runner, inquiry.framework.values_of, inquiry.base
    shared = [path for path in result.outputs if path in base.outputs]
    paths = [
        path for path in shared if _overflows(values_of(base.outputs[path]), values_of(result.outputs[path]))
    ]
    if paths:
        watched, usual = runner.run(result.trial, watch=True), runner.run(base.trial, watch=True)
        spot = watched.first(lambda event, other: other and _overflows(other.values, event.values), usual)
        fix = "take constants from finfo(x.dtype), and compute squares, exponentials and norms in float32"
        inquiry.find("dtypes", f"in {name_of(dtype)} the result{paths[0]} holds NaN or infinity", spot, fix)
    return bool(paths)


def _check_promotion(inquiry: Inquiry, result: Result, dtype: Any) -> None:
    """A result may be cast to a wider dtype on purpose, but should not drift into one."""
    framework = inquiry.framework

    def is_wider(tensor: Any) -> bool:
        return bool(tensor.is_floating_point() and tensor.dtype.itemsize > dtype.itemsize and tensor.ndim)

    if not any(map(is_wider, result.outputs.values())):
        return
    # A cast shows in the history of a result, which starts at the inputs if they require gradients.
    trial = result.trial._replace(edit=lambda _, x: x.requires_grad_() * 1 if x.is_floating_point() else x)
    watched = inquiry.runner.run(trial, watch=True)
    for path, tensor in watched.outputs.items():
        if is_wider(tensor) and tensor.grad_fn and not any(map(framework.is_cast, history(tensor.grad_fn))):
            spot = watched.first(lambda event, _: is_wider(event.tensor) and event.node is not None)
            fault = f"in {name_of(dtype)} the result{path} is {name_of(tensor.dtype)}, by promotion"
            fix = "make tensors with dtype=x.dtype, or cast them with .to(x.dtype)"
            inquiry.find("dtypes", fault, spot, fix)
            return
