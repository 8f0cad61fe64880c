"""Gradients of whole computations, and operators with gradients of your own."""

from typing import TYPE_CHECKING

from .._api.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from . import function, functional, graph
from ._anomalies import detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from ._checking import GradcheckError, gradcheck, gradgradcheck
from ._passes import backward, grad
from .function import Function

if TYPE_CHECKING:
    from .._porting.added.autograd import *  # noqa: F403

__all__ = [
    "Function",
    "GradcheckError",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "function",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "inference_mode",
    "is_anomaly_enabled",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]
