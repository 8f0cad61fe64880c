"""What a model asks so that PyTorch could export it. Exporting itself is left out."""

__all__ = ["is_in_onnx_export"]


def is_in_onnx_export() -> bool:
    """Whether a model is being exported, which it never is."""
    return False
