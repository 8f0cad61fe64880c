"""Logs for TensorBoard. tensorboardX writes them: install the `tensorboard` extra."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import tensorboardX  # type: ignore[import-untyped]

from .._core.tensor.base import Tensor
from .._core.trees import tree_map
from .._porting.left_out import NO_GRAPHS
from .._rules.dtypes import widened
from .._rules.errors import UnsupportedError

__all__ = ["SummaryWriter"]


def _as_array(value: object) -> object:
    if not isinstance(value, Tensor):
        return value
    return value.to(widened(value.dtype)).numpy(force=True)


def _taking_tensors(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def converted(*arguments: Any, **options: Any) -> Any:
        return method(*tree_map(_as_array, arguments), **tree_map(_as_array, options))

    return converted


class SummaryWriter(tensorboardX.SummaryWriter):  # type: ignore[misc]
    """Its `add_*` methods take tensors.

    >>> import os, tempfile
    >>> from typedtensor.utils.tensorboard import SummaryWriter
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with SummaryWriter(folder) as writer:
    ...         writer.add_scalar("loss", tt.tensor(0.5), global_step=1)
    ...     len(os.listdir(folder))
    1
    """

    def __init__(self, log_dir: Any = None, *arguments: Any, **options: Any) -> None:
        super().__init__(log_dir and str(log_dir), *arguments, **options)
        self.log_dir = self.logdir

    def get_logdir(self) -> str:
        return str(self.logdir)

    def add_graph(self, *arguments: object, **options: object) -> NoReturn:
        raise UnsupportedError(f"a model's graph cannot be logged: {NO_GRAPHS}.")


for _name, _method in vars(tensorboardX.SummaryWriter).items():
    if _name.startswith("add_") and _name not in vars(SummaryWriter):
        setattr(SummaryWriter, _name, _taking_tensors(_method))
