"""The shapes that the type checker sees."""

import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.shapes import show
from typedtensor._rules.symbolic import symbol

B, D = symbol("B"), symbol("D")


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (lambda x: x.sum(0), [D]),
        (lambda x: x.sum_to_size(1, D), [1, D]),
        (lambda x: x.nanmean(1, True), [B, 1]),
        (lambda x: x.max(1).indices, [B]),
        (lambda x: x.std(0, correction=0), [D]),
        (lambda x: x.logsumexp(1), [B]),
        (lambda x: x.cummax(0).values, [B, D]),
        (lambda x: x.topk(3).values, [B, 3]),
        (lambda x: x.kthvalue(2).values, [B]),
        (lambda x: x.median(), []),
        (lambda x: x.quantile(tt.ones(4), 1), [4, B]),
        (lambda x: x.nanquantile(0.5), []),
        (lambda x: x.unique(dim=0), ["?", D]),
        (lambda x: x.histogram(5).bin_edges, [6]),
        (lambda x: x.corrcoef(), [B, B]),
        (lambda x: x.diff(prepend=x), [B, 2 * D - 1]),
        (lambda x: tt.gradient(x, spacing=[x[0]], dim=1, edge_order=2)[0], [B, D]),
        (lambda x: tt.cumulative_trapezoid(x, x[0]), [B, D - 1]),
        (lambda x: tt.searchsorted(x, x[:, :2]), [B, 2]),
        (lambda x: tt.cdist(x, x), [B, B]),
        (lambda x: tt.pdist(x), [B * (B - 1) // 2]),
        (lambda x: tt.cosine_similarity(x, x[:1]), [B]),
        (lambda x: tt.nn.functional.normalize(x), [B, D]),
        (lambda x: tt.fft.fftshift(tt.fft.rfft(x)), [B, D // 2 + 1]),
        (lambda x: tt.fft.irfft(tt.fft.rfft(x), D), [B, D]),
        (lambda x: tt.hann_window(D), [D]),
        (lambda x: x.stft(16, return_complex=True), [B, 9, D // 4 + 1]),
        (lambda x: x.stft(16, return_complex=True).istft(16, length=D), [B, D]),
        (lambda x: tt.masked.var(x, 1, mask=x > 0), [B]),
    ],
)
def test_shape(call, shape):
    found = evaluate(lambda: call(abstract_tensor((B, D), tt.float32)).shape)
    assert {show(each) for each in found} == {show(shape)}
