"""Moving tensors of every kind from PyTorch, and comparing results of every kind."""

import typedtensor as tt

from ..oracle import assert_same, name_of, ours, torch


def compressed_parts(tensor):
    if name_of(tensor.layout).endswith("r"):
        return tensor.crow_indices(), tensor.col_indices(), tensor.values()
    return tensor.ccol_indices(), tensor.row_indices(), tensor.values()


def moved(value):
    if isinstance(value, (tuple, list)) and not isinstance(value, torch.Size):
        return type(value)(map(moved, value))
    if isinstance(value, dict):
        return {key: moved(item) for key, item in value.items()}
    if not isinstance(value, torch.Tensor) or value.layout is torch.strided:
        return ours(value)
    source = value.detach()
    if value.layout is torch.sparse_coo:
        parts = ours((source._indices(), source._values()))
        result = tt.sparse_coo_tensor(*parts, source.shape, is_coalesced=source.is_coalesced())
    else:
        parts = ours(compressed_parts(source))
        result = tt.sparse_compressed_tensor(*parts, source.shape, layout=ours(source.layout))
    return result.requires_grad_(value.requires_grad)


def assert_alike(actual, expected, *, pattern=False, **tolerances):
    """The same layout and elements, and with `pattern` the same stored entries."""
    if not isinstance(expected, torch.Tensor):
        return assert_same(actual, expected, **tolerances)
    assert (actual.layout, actual.is_quantized) == (ours(expected.layout), expected.is_quantized)
    if expected.is_quantized:
        assert (name_of(actual.dtype), name_of(actual.qscheme())) == (
            name_of(expected.dtype),
            name_of(expected.qscheme()),
        )
        assert_same(actual.int_repr(), expected.int_repr())
        return assert_same(actual.dequantize(), expected.dequantize(), rtol=0, atol=0)
    if pattern and expected.layout is torch.sparse_coo:
        assert_same(actual.coalesce().indices(), expected.coalesce().indices())
    elif pattern and expected.layout is not torch.strided:
        assert_same(compressed_parts(actual), compressed_parts(expected), **tolerances)
    return assert_same(actual.to_dense(), expected.detach().to_dense(), **tolerances)


def compare(program, *inputs, **options):
    """Runs `program(library, *inputs)` in both libraries."""
    actual, expected = program(tt, *moved(inputs)), program(torch, *inputs)
    for a, b in zip(actual, expected, strict=True) if isinstance(expected, tuple) else [(actual, expected)]:
        assert_alike(a, b, **options)
