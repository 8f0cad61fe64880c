"""Sparse, quantized, nested and named tensors, which the checker takes for dense ones."""

from typing import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor1D, FloatTensor2D, FloatTensor3D, LongTensor2D, Tensor2D

B = TypeVar("B")
N = TypeVar("N")
D = TypeVar("D")
E = TypeVar("E")


def sparse(graph: FloatTensor2D[N, N], x: FloatTensor2D[N, D], at: LongTensor2D[B, E], weights: FloatTensor1D[E], n: Dim[N]) -> None:
    _ = x.to_sparse_csr().to_dense()  # is: FloatTensor2D[N, D]
    _ = x.to_sparse_bsr((2, 2)).to_dense(tt.float64)  # is: DoubleTensor2D[N, D]
    _ = tt.sparse_coo_tensor(at, weights, (n, n))  # is: FloatTensor2D[N, N]
    _ = tt.zeros(n, 3, layout=tt.sparse_coo)  # is: FloatTensor2D[N, 3]
    _ = tt.sparse.mm(graph, x)  # is: FloatTensor2D[N, D]
    _ = tt.hspmm(graph, x)  # is: FloatTensor2D[N, D]
    _ = tt.sparse.sampled_addmm(graph, x, x.T)  # is: FloatTensor2D[N, N]
    _ = tt.sparse.sum(x, 0)  # is: FloatTensor1D[D]
    _ = tt.sparse.softmax(graph.coalesce(), 1)  # is: FloatTensor2D[N, N]
    _ = graph.indices()  # is: LongTensor2D[Unknown, Unknown]
    values: FloatTensor1D[E] = graph.values()
    rows: FloatTensor2D[E, D] = graph.values()
    graph.crow_indices()[1:] + graph._nnz()
    values + rows.sum(1)
    tt.sparse.mm(x, graph)  # error: tensor-shape
    x.sparse_mask(graph)  # error: tensor-shape
    tt.sparse.mm(graph, x.double())  # error: tensor-dtype
    tt.sparse_coo_tensor(at.float(), weights)  # error: tensor-dtype


def quantized(x: FloatTensor2D[B, D], q: Tensor2D[B, D], scales: FloatTensor1D[D]) -> Tensor2D[B, D]:
    _ = q.dequantize()  # is: FloatTensor2D[B, D]
    _ = tt.fake_quantize_per_tensor_affine(x, 0.1, 0, 0, 255)  # is: FloatTensor2D[B, D]
    _ = tt.fake_quantize_per_channel_affine(x, scales, scales.int(), 1, 0, 255)  # is: FloatTensor2D[B, D]
    tt.fake_quantize_per_channel_affine(x, scales, scales.int(), 0, 0, 255)  # error: tensor-shape
    (q.int_repr().float() - q.q_zero_point()) * q.q_scale()
    _ = tt.quantize_per_channel(x, scales, scales.long(), 1, tt.quint8).T.relu()  # is: AnyTensor2D[D, B]
    return tt.quantize_per_tensor(x, 0.1, 0, tt.qint8)


def nested(first: FloatTensor2D[N, D], second: FloatTensor2D[B, D]) -> None:
    batch = tt.nested.nested_tensor([first, second])
    _ = batch.relu().to_padded_tensor(0.0)  # is: FloatTensor3D[2, Unknown, D]
    tt.nested.nested_tensor([first, second[0]])  # error: tensor-shape


def named(x: FloatTensor3D[B, N, D]) -> FloatTensor2D[B, D]:
    _ = tt.zeros(2, 3, names=("rows", None))  # is: FloatTensor2D[2, 3]
    _ = x.rename("B", "N", "D").rename(N="M").refine_names(..., "D").rename(None)  # is: FloatTensor3D[B, N, D]
    x.rename("B", "N")  # error: tensor-shape
    x.align_to("D", ...).flatten(["B", "N"], "rows").unflatten("rows", [("B", 2), ("N", -1)])
    x.unflatten("D", [("H", 2), ("W", -1)])
    x.transpose("B", "N").permute("N", "B", "D")
    x.max("N").values + x.diagonal(outdim="K", dim1="B", dim2="N").size("K")
    return x.sum("N")
