"""What a model asks so that PyTorch could export it. Exporting itself is left out."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._porting.added.onnx import *  # noqa: F403

__all__ = ["is_in_onnx_export"]


def is_in_onnx_export() -> bool:
    """Whether a model is being exported, which it never is."""
    return False
