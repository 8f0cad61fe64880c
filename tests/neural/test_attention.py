import itertools
import tracemalloc

import pytest

import typedtensor as tt
from typedtensor._ops.attention import dot_product, kernels

from ..oracle import ours, torch
from .comparing import assert_agrees, doubles, functional


@pytest.fixture(autouse=True)
def twice_differentiable_reference():
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        yield


@pytest.fixture(params=[(1 << 17, 128, 1 << 22), (60, 3, -1), (1, 1, -1)])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(kernels, "BLOCK", request.param[0])
    monkeypatch.setattr(kernels, "ROWS", request.param[1])
    monkeypatch.setattr(dot_product, "KEPT_WEIGHTS", request.param[2])


def attention(**options):
    return functional("scaled_dot_product_attention", **options)


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(("queries", "keys"), [(7, 7), (4, 9), (8, 3), (1, 5), (3, 1), (3, 0), (0, 3)])
def test_masks(queries, keys):
    tensors = doubles((2, 3, queries, 4), (2, 1, keys, 4), (3, keys, 5))
    assert_agrees(attention(is_causal=True, scale=0.3), *tensors, order=2)
    for shape in [(queries, keys), (2, 1, 1, keys), (3, queries, 1)]:
        assert_agrees(attention(attn_mask=torch.rand(shape) < 0.4), *tensors)
        assert_agrees(attention(), *tensors, *doubles(shape))

    def lower_right(library, *tensors):
        mask = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
        if library is tt:
            mask = tt.nn.attention.bias.causal_lower_right(queries, keys)
        return library.nn.functional.scaled_dot_product_attention(*tensors, mask)

    assert_agrees(lower_right, *tensors)


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize(("key_heads", "value_heads"), [(2, 2), (1, 1), (6, 6), (2, 3)])
def test_grouped_queries(key_heads, value_heads):
    tensors = doubles((2, 6, 5, 4), (2, key_heads, 7, 4), (2, value_heads, 7, 3))
    for masks in [[], [(5, 7)], [(6, 5, 7)], [(2, 1, 5, 7)]]:
        assert_agrees(attention(enable_gqa=True), *tensors, *doubles(*masks))


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("need_weights", [False, True])
def test_multi_head_attention_with_masks(batch, need_weights):
    for has_bias, add_zero, average in itertools.product([False, True], repeat=3):
        hidden, padding = torch.rand((batch or (1,))[0] * 2, 4, 5) < 0.3, torch.rand(*batch, 5) < 0.3
        hidden[..., 0] = padding[..., 0] = False

        def call(library, query, memory, weight, bias, bias_k, out, options=(has_bias, add_zero, average)):
            masks = (padding, hidden)  # noqa: B023
            key_padding_mask, attn_mask = ours(masks) if library is tt else masks
            extra = bias_k if options[0] else None
            return library.nn.functional.multi_head_attention_forward(
                *(query, memory, memory, 6, 2, weight, bias, extra, extra, options[1], 0.0, out, None),
                key_padding_mask=key_padding_mask,
                attn_mask=attn_mask,
                need_weights=need_weights,
                average_attn_weights=options[2],
            )

        assert_agrees(call, *doubles((4, *batch, 6), (5, *batch, 6), (18, 6), (18,), (1, 1, 6), (6, 6)))


def test_multi_head_attention_with_static_memory():
    def call(library, x, weight, keys, values):
        return library.nn.functional.multi_head_attention_forward(
            *(x, x, x, 6, 2, weight, None, None, None, False, 0.0, weight[:6], None),
            static_k=keys,
            static_v=values,
        )

    assert_agrees(call, *doubles((4, 3, 6), (18, 6), (6, 7, 3), (6, 7, 3)))


@pytest.mark.usefixtures("any_blocks")
@pytest.mark.parametrize("scale", [0.5, 5.0, 500.0])
def test_scores_of_any_size(scale):
    assert_agrees(attention(scale=scale), *doubles((2, 40, 4), (2, 33, 4), (2, 33, 3)))


def test_the_gradient_of_long_attention_never_holds_all_the_weights():
    length = 4096
    inputs = [tt.randn(1, length, 8, requires_grad=True) for _ in range(3)]
    tracemalloc.start()
    try:
        tt.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True).sum().backward()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < length * length * 4 / 5
