"""A large call of every operator, for the sweeps of memory and accuracy.

An operator that the table does not name gets its arguments from the names of its parameters.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

import typedtensor as tt
from typedtensor._core.dispatch.declare import PUBLIC

Layout = Literal["contiguous", "transposed", "expanded", "windows"]
Arguments = tuple[Any, ...]


@dataclass
class Inputs:
    """Makes the tensors of one call, each with about `rows * columns` elements, and remembers them."""

    rows: int
    columns: int
    dtype: Any = tt.float32
    layout: Layout = "contiguous"
    offset: float = 0
    # Values are rounded to this dtype first, so that a wider call can get the very same ones.
    rounding: Any = None
    made: list[Any] = field(default_factory=list)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def side(self) -> int:
        return math.isqrt(self.size)

    def floats(self, array: Any) -> Any:
        return self.kept(tt.from_numpy(np.asarray(array)).to(self.rounding or self.dtype).to(self.dtype))

    def kept(self, tensor: Any) -> Any:
        self.made.append(tensor)
        return tensor

    def __call__(self, *shape: int) -> Any:
        """Values from 0 to 1 beyond the offset, as a matrix unless a shape is given."""
        shape = shape or (self.rows, self.columns)
        stored = {
            "contiguous": shape,
            "transposed": shape[::-1],
            "expanded": shape[-1:],
            "windows": (sum(shape),),
        }[self.layout]
        values = self.floats(self.rng.random(stored, np.float32) * 0.98 + 0.01 + self.offset)
        views = {
            "contiguous": lambda: values,
            "transposed": lambda: values.permute(*reversed(range(len(shape)))),
            "expanded": lambda: values.expand(shape),
            "windows": lambda: values.as_strided(shape, (1,) * len(shape)),
        }
        self.made[-1] = views[self.layout]()
        return self.made[-1]

    def ids(self, limit: int, *shape: int) -> Any:
        return self.kept(tt.from_numpy(self.rng.integers(limit, size=shape or (self.rows, self.columns))))

    def mask(self) -> Any:
        return self.kept(tt.from_numpy(self.rng.random((self.rows, self.columns)) < 0.5))

    def images(self, rank: int, channels: int = 4) -> Any:
        """A batch with `rank` spatial axes, which is long where the matrix is tall."""
        batch = max(self.rows // self.columns // 64, 1)
        return self(batch, channels, *[round((self.size / batch / channels) ** (1 / rank))] * rank)

    def positive_definite(self) -> Any:
        side = self.side // 2
        return self.floats(np.eye(side) + 1 / side)

    def sides(self) -> Any:
        return self(self.side // 2, self.side // 2)

    def pivots(self) -> Any:
        return self.kept(tt.arange(1, self.side // 2 + 1, dtype=tt.int32))


def _rank(name: str) -> int:
    return int(re.findall(r"(\d)d", name)[0])


def _recurrent(x: Inputs, name: str) -> Arguments:
    gates, width = {"lstm": 4, "gru": 3}.get(name.partition("_")[0], 1), 64
    batch = x.size // width // (1 if "cell" in name else 64)
    weights = [x(gates * width, width), x(gates * width, width)]
    state = [x(*[1] * ("cell" not in name), batch, width) for _ in range(1 + (gates == 4))]
    if "cell" in name:
        return x(batch, width), state if gates == 4 else state[0], *weights
    return x(64, batch, width), state if gates == 4 else state[0], weights, False, 1, 0.0, True, False, False


def _multi_head(x: Inputs, _: str) -> Arguments:
    tokens = [x(2 * x.side, 1, 64) for _ in range(3)]
    return *tokens, 64, 8, x(192, 64), None, None, None, False, 0.0, x(64, 64), None, {"need_weights": False}


def _attention(x: Inputs, heads: int = 4) -> list[Any]:
    return [x(1, each, 2 * x.side, 32) for each in (4, heads, heads)]


def _bags(x: Inputs, mode: str) -> Arguments:
    return x.ids(x.side, 64, x.side), x(x.side, 256), {"mode": mode}


def _sparse(x: Inputs) -> Any:
    return x.kept(tt.sparse_coo_tensor(x.ids(x.side, 2, x.size // 16), x(x.size // 16), (x.side,) * 2))


def _quantized(values: Any) -> Any:
    return tt.quantize_per_tensor(values, 0.1, 0, tt.qint8)


def _quantized_cell(x: Inputs, name: str) -> Arguments:
    input, state, *weights = _recurrent(x, name.removeprefix("quantized_"))
    return (
        input,
        state,
        *(each.char() for each in weights),
        *(x(len(each)) for each in weights),
        0.1,
        0.1,
        0,
        0,
    )


def _grid(x: Inputs, rank: int) -> Arguments:
    images = x.images(rank)
    return images, x(len(images), *images.shape[2:], rank)


# Each pattern of names has functions of the inputs and the name. A last dict holds keyword arguments.
Recipe = Callable[[Inputs, str], Arguments]
_TABLE: dict[str, list[Recipe]] = {
    "sum|mean|nansum|nanmean|prod|any|all|count_nonzero|hash_tensor|var|std|var_mean|std_mean|a?max|a?min"
    r"|aminmax|argmax|argmin|median|nanmedian|linalg.vector_norm|masked.(sum|prod|a.*|me.*|norm|var|std)": [
        lambda x, _: (x(),),
        lambda x, _: (x(), {"dim": 0}),
        lambda x, _: (x(), {"dim": 1}),
    ],
    r"cum(sum|prod|max|min)|logcumsumexp|(F\.|masked\.)?(logsumexp|(log_)?softmax|softmin)|masked.cum.*|mode"
    "|sort|argsort|frobenius_norm|F.normalize|F.glu|trapezoid|cumulative_trapezoid|diff|unique": [
        lambda x, _: (x(), {"dim": 0}),
        lambda x, _: (x(), {"dim": 1}),
    ],
    "norm": [lambda x, _: (x(), 1), lambda x, _: (x(), 3, 0), lambda x, _: (x(), math.inf, 1)],
    "topk|kthvalue": [lambda x, _: (x(), 2, 0), lambda x, _: (x(), 2, 1)],
    "(nan)?quantile": [lambda x, _: (x(), 0.25), lambda x, _: (x(), 0.25, 1)],
    "cov|corrcoef": [lambda x, _: (x(4, x.size // 4),)],
    "cdist": [
        lambda x, _: (x(x.side // 2, 64), x(x.side // 2, 64)),
        lambda x, _: (x(x.side // 2, 64), x(x.side // 2, 64), 1),
        lambda x, _: (x(64, 4, 256), x(1, x.side // 2, 256), 3),
        lambda x, _: (x(64, 4, 256), x(1, x.side, 256)),
        lambda x, _: (x(2, x.size // 2), x(32, x.size // 2)),
    ],
    "pdist": [lambda x, _: (x(x.side // 2, 64),), lambda x, _: (x(x.side // 2, 64), 1)],
    "cosine_similarity|pairwise_distance|linalg.vecdot|dist": [
        lambda x, _: (x(), x()),
        lambda x, _: (x(x.side // 4, 1, 128), x(1, x.side // 4, 128)),
    ],
    "histogramdd": [lambda x, _: (x(x.size // 2, 2), 8)],
    "bincount": [lambda x, _: (x.ids(4, x.size), x(x.size))],
    "searchsorted|bucketize": [lambda x, _: (x(x.size), x(x.size))],
    "masked.normalize": [lambda x, _: (x(), 2.0, 0)],
    "T.sum_to_size": [lambda x, _: (x(), (1, x.columns))],
    "dot|vdot": [lambda x, _: (x(x.size), x(x.size))],
    "outer": [lambda x, _: (x(x.side), x(x.side))],
    "addr": [lambda x, _: (x(), x(x.rows), x(x.columns))],
    "mv": [lambda x, _: (x(), x(x.columns))],
    "addmv": [lambda x, _: (x(x.rows), x(), x(x.columns))],
    "mm": [lambda x, _: (x(), x(x.columns, 4)), lambda x, _: (x(4, x.rows), x())],
    "addmm": [lambda x, _: (x(x.columns), x(4, x.rows), x())],
    "matmul": [
        lambda x, _: (x(x.rows), x()),
        lambda x, _: (x(2, x.rows // 2, x.columns), x(x.columns)),
        lambda x, _: (x(64, 1, 256), x(1, 256, x.side)),
        lambda x, _: (x(x.side, 256), x(64, 256, 1)),
        lambda x, _: (x(16, 1, 2, x.side), x(1, 16, x.side, 64)),
    ],
    "bmm": [lambda x, _: (x(64, 1, x.side // 8), x(64, x.side // 8, x.side // 8))],
    "baddbmm|addbmm": [lambda x, _: (x(1, 64), x(16, 1, x.size // 1024), x(16, x.size // 1024, 64))],
    "F.linear": [lambda x, _: (x(1, x.columns), x(), x(x.rows)), lambda x, _: (x(), x(4, x.columns), x(4))],
    "F.bilinear": [lambda x, _: (x(x.side * 2, 64), x(x.side * 2, 64), x(64, 64, 64))],
    "inner": [lambda x, _: (x(), x(4, x.columns))],
    "tensordot": [lambda x, _: (x(), x())],
    "einsum": [
        lambda x, _: ("ij,ij->j", x(), x()),
        lambda x, _: ("ij,jk->k", x(), x(x.columns, 4)),
        lambda x, _: ("i,j,ij->", x(x.rows), x(x.columns), x()),
        lambda x, _: ("ir,jr,kr->ijk", x(64, 2 * x.side), x(64, 2 * x.side), x(64, 2 * x.side)),
    ],
    "linalg.multi_dot": [lambda x, _: ([x(x.size // 64, 4), x(4, x.size // 64), x(x.size // 64, 4)],)],
    "chain_matmul": [lambda x, _: (x(x.size // 64, 4), x(4, x.size // 64), x(x.size // 64, 4))],
    "kron": [lambda x, _: (x(x.side // 8, x.side // 8), x(8, 8))],
    "(linalg.)?cross": [lambda x, _: (x(x.size // 4, 3), x(x.size // 4, 3))],
    "F.scaled_dot_product_attention": [
        lambda x, _: (*_attention(x),),
        lambda x, _: (*_attention(x), {"dropout_p": 0.1, "is_causal": True}),
        lambda x, _: (*_attention(x, 1), x(2 * x.side), {"enable_gqa": True}),
        lambda x, _: (x(64, 1, 1, 64), x(1, 1, 4 * x.side, 64), x(1, 1, 4 * x.side, 64)),
    ],
    "F.multi_head_attention_forward": [_multi_head],
    "(lstm|gru|rnn_tanh|rnn_relu)(_cell)?": [_recurrent],
    "F.(layer|rms)_norm": [
        lambda x, _: (x(), (x.columns,), x(x.columns)),
        lambda x, _: (x(), (x.rows, x.columns)),
    ],
    "native_layer_norm": [lambda x, _: (x(), (x.columns,), x(x.columns), x(x.columns), 1e-5)],
    "F.batch_norm": [
        lambda x, _: (x.images(2), None, None, x(4), x(4), True),
        lambda x, _: (x(), None, None, x(x.columns), x(x.columns), True),
    ],
    "native_batch_norm": [lambda x, _: (x.images(2), x(4), x(4), None, None, True, 0.1, 1e-5)],
    "F.group_norm": [lambda x, _: (x.images(2), 2, x(4), x(4))],
    "native_group_norm": [lambda x, _: (x(2, 4, x.size // 8), x(4), x(4), 2, 4, x.size // 8, 2, 1e-5)],
    "F.instance_norm": [lambda x, _: (x.images(2), None, None, x(4), x(4))],
    "F.local_response_norm|F.pixel_(un)?shuffle|F.channel_shuffle": [
        lambda x, _: (x(4, 4, x.side // 4, x.side // 4), 2)
    ],
    "renorm": [lambda x, _: (x(), 2, 1, 1.0)],
    "prelu": [lambda x, _: (x(), x(x.columns))],
    r"F.(max|avg)_pool\dd.*": [
        lambda x, name: (x.images(_rank(name)), 3, 1, 1),
        lambda x, name: (x.images(_rank(name)), 8),
        lambda x, name: (images := x.images(_rank(name)), images.shape[-1] - 3, 1),
    ],
    r"F.lp_pool\dd": [lambda x, name: (x.images(_rank(name)), 2, 4)],
    r"F.adaptive_.*": [
        lambda x, name: (x.images(_rank(name)), 3),
        lambda x, name: (images := x.images(_rank(name)), images.shape[-1] - 1),
    ],
    r"F.fractional_.*": [lambda x, name: (x.images(_rank(name)), 4, None, 0.5)],
    r"F.max_unpool\dd": [lambda x, name: (images := x.images(_rank(name)), x.ids(4, *images.shape), 2)],
    r"F.conv(_transpose)?\dd": [
        lambda x, name: (x.images(_rank(name)), x(4, 4, *[3] * _rank(name)), x(4)),
        lambda x, name: (
            x.images(_rank(name)),
            x(4, 1, *[round(256 ** (1 / _rank(name)))] * _rank(name)),
            {"groups": 4},
        ),
    ],
    "convolution": [lambda x, _: (x.images(2), x(4, 4, 3, 3), None, [2], [1], [1], False, [0], 1)],
    "F.conv_tbc": [lambda x, _: (x(x.size // 64, 8, 8), x(5, 8, 8), x(8))],
    "F.interpolate|F.upsample": [
        lambda x, _: (x.images(1), None, 1.5, "linear"),
        lambda x, _: (x.images(2), None, 1.5, "bicubic"),
        lambda x, _: (x.images(3), None, 1.5),
        lambda x, _: (x(1, 1, x.size), x.size // 3, None, "area"),
        lambda x, _: (x(1, 1, 4), x.size, None, "linear"),
        lambda x, _: (x.images(2), 8, None, "bilinear"),
    ],
    "F.interpolate": [lambda x, _: (x.images(2), 8, None, "bilinear", {"antialias": True})],
    "F.upsample_.*": [lambda x, _: (x.images(2), None, 2.0)],
    "F.grid_sample": [lambda x, _: _grid(x, 2), lambda x, _: (*_grid(x, 2), "bicubic", "reflection")],
    "grid_sampler.*": [lambda x, name: (*_grid(x, 2 + ("3" in name)), 0, 0, False)],
    "F.affine_grid": [lambda x, _: (x(1, 2, 3), (1, 1, x.side, x.side))],
    "F.unfold": [lambda x, _: (x.images(2), 2)],
    "F.fold": [lambda x, _: (x(1, 4, x.side**2 // 4), x.side // 2 + 1, 2)],
    "F.(cross_entropy|nll_loss|multi_margin_loss)": [lambda x, _: (x(), x.ids(x.columns, x.rows))],
    "F.cross_entropy": [
        lambda x, _: (x(), x()),
        lambda x, _: (x(), x.ids(x.columns, x.rows), {"label_smoothing": 0.1}),
        lambda x, _: (x(1, x.rows, x.columns), x.ids(x.rows, 1, x.columns)),
    ],
    "F.multilabel_margin_loss": [lambda x, _: (x(), x.ids(x.columns))],
    "F.linear_cross_entropy": [
        lambda x, _: (x(2 * x.side, 64), x(2 * x.side, 64), x.ids(x.side, 2 * x.side))
    ],
    "F.cosine_embedding_loss": [lambda x, _: (x(), x(), x.kept(tt.ones(x.rows)))],
    "F.ctc_loss": [
        lambda x, _: (x(x.side // 2, 32, 32), x.ids(32, 32, 64), [x.side // 2] * 32, [64] * 32),
    ],
    "F.embedding": [lambda x, _: (x.ids(4, x.rows), x())],
    "embedding": [lambda x, _: (x(), x.ids(x.rows, 4))],
    "embedding_renorm_": [lambda x, _: (x(x.side, 256), x.ids(x.side, 64 * x.side), 1.0, 2.0)],
    "F.embedding_bag": [
        lambda x, _: _bags(x, "sum"),
        lambda x, _: _bags(x, "mean"),
        lambda x, _: _bags(x, "max"),
    ],
    "F.one_hot": [lambda x, _: (x.ids(x.columns, x.rows), x.columns)],
    "gather": [lambda x, _: (x(), 0, x.ids(2))],
    "take_along_dim": [lambda x, _: (x(), x.ids(2), 0)],
    "take": [lambda x, _: (x(), x.ids(2))],
    "index_select": [lambda x, _: (x(), 0, x.ids(2, x.rows))],
    "(T.)?scatter(_add)?_?": [lambda x, _: (x(2, x.columns), 0, x.ids(2), x())],
    "(T.)?scatter_reduce_?": [
        lambda x, _: (x(2, x.columns), 0, x.ids(2), x(), "mean"),
        lambda x, _: (x(2, x.columns), 0, x.ids(2), x(), "amax"),
    ],
    "(T.)?index_(add|copy)_?": [lambda x, _: (x(2, x.columns), 0, x.ids(2, x.rows), x())],
    "(T.)?index_reduce_?": [
        lambda x, _: (x(2, x.columns), 0, x.ids(2, x.rows), x(), "mean"),
        lambda x, _: (x(2, x.columns), 0, x.ids(2, x.rows), x(), "amax"),
        lambda x, _: (x(2, x.columns), 0, x.ids(2, x.rows), x(), "prod"),
    ],
    "(T.)?index_fill_?": [lambda x, _: (x(), 0, x.ids(2, x.rows), 1.0)],
    "(T.)?put_?": [lambda x, _: (x(4), x.ids(2), x(), True)],
    "index_put_?": [lambda x, _: (x(2, x.columns), [x.ids(2, x.rows)], x(), True)],
    "T.__setitem__|T.set_index": [lambda x, _: (x(), x.mask(), 1.0)],
    "where": [lambda x, _: (x.mask(), x(), x())],
    "unravel_index": [lambda x, _: (x.ids(16), (4, 4))],
    "nonzero_static": [lambda x, _: (x(), {"size": 4})],
    "select_scatter": [lambda x, _: (x(), x(x.columns), 0, 0)],
    "diagonal_scatter": [lambda x, _: (x(), x(min(x.rows, x.columns)))],
    "as_strided_scatter": [lambda x, _: (x(), x(4), (4,), (1,))],
    "as_strided(_copy)?": [lambda x, _: (x(x.size), (x.size // 2, 2), (1, 1))],
    "T.unfold|unfold_copy": [lambda x, _: (x(x.size // 4), 0, 4, 1)],
    "diag_embed|diagflat|(linalg.)?vander|combinations": [lambda x, _: (x(x.side),)],
    "cartesian_prod|meshgrid": [lambda x, _: (x(x.side), x(x.side))],
    "repeat_interleave": [lambda x, _: (x(), 2), lambda x, _: (x(), x.ids(3, x.rows), 0)],
    "F.pad": [
        lambda x, _: (x.images(2), (1, 1, 1, 1), "reflect"),
        lambda x, _: (x.images(1), (1, 1), "circular"),
    ],
    "clamp": [lambda x, _: (x(), 0.25, 0.75)],
    "unflatten": [lambda x, _: (x(), 0, (2, -1))],
    "[vhd]split|tensor_split": [lambda x, _: (x(2, 2, x.size // 4), 2)],
    "split_with_sizes.*": [lambda x, _: (x(), (1, x.rows - 1))],
    "unbind.*|T.__iter__": [lambda x, _: (x(4, x.size // 4),)],
    "view_as_complex.*": [lambda x, _: (x(x.size // 2, 2),)],
    "T.resize": [lambda x, _: (x(), -1)],
    "view_as_real.*|imag": [lambda x, _: (x.kept(x().cfloat()),)],
    "gcd|lcm|bitwise_(and|or|xor|.*shift)": [lambda x, _: (x.ids(8), x.ids(8))],
    "bitwise_not": [lambda x, _: (x.ids(8),)],
    "F.dropout.d|F.feature_alpha_dropout": [lambda x, name: (x.images(1 if "1" in name else 3),)],
    "multinomial": [lambda x, _: (x(), 2), lambda x, _: (x(), min(x.columns, 64), True)],
    "normal": [lambda x, _: (x(), x())],
    "randint": [lambda x, _: (4, (x.rows, x.columns))],
    "randint_like|T.random_": [lambda x, _: (x(), 4)],
    "arange|randperm|fft.r?fftfreq|.*_window|signal.windows.(?!general_cosine).*": [lambda x, _: (x.size,)],
    "signal.windows.general_cosine": [lambda x, _: (x.size, {"a": (0.5, 0.3, 0.2)})],
    "range": [lambda x, _: (0, x.size)],
    "linspace|logspace": [lambda x, _: (0, 1, x.size)],
    "eye": [lambda x, _: (x.side,)],
    "tri[lu]_indices": [lambda x, _: (x.side, x.side)],
    "stft": [lambda x, _: (x(x.size // 4), 256, {"window": x(256), "return_complex": True})],
    "istft": [lambda x, _: (x.kept(x(129, x.size // 256).cfloat()), 256, {"window": x(256)})],
    "linalg.solve_triangular": [lambda x, _: (x.positive_definite(), x.sides(), {"upper": True})],
    "linalg.(solve|solve_ex|lstsq|tensorsolve)": [
        lambda x, _: (x.positive_definite(), x(x.side // 2)),
        lambda x, _: (x.positive_definite(), x(32, x.side // 2, 1)),
    ],
    "triangular_solve|cholesky_solve|gesv|trtrs|gels|potrs": [
        lambda x, _: (x.sides(), x.positive_definite()),
        lambda x, _: (x(32, x.side // 2, 1), x.positive_definite()),
    ],
    "linalg.(lu|ldl)_solve": [lambda x, _: (x.positive_definite(), x.pivots(), x(32, x.side // 2, 1))],
    "lu_solve": [lambda x, _: (x.sides(), x.positive_definite(), x.pivots())],
    "lu_unpack": [lambda x, _: (x.positive_definite(), x.pivots())],
    "orgqr|linalg.householder_product": [lambda x, _: (x(x.side, 64), x(64))],
    "ormqr": [lambda x, _: (x(2 * x.side, 16), x(16), x(2 * x.side, 16))],
    "linalg.tensorinv": [lambda x, _: (x.positive_definite(), 1)],
    "matrix_power": [lambda x, _: (x.positive_definite(), 100)],
    r"(linalg.)?(cholesky(_ex|_inverse)?|ldl_f.*|inv.*|eig.*|.*det|lu|lu_f.*|matrix_exp|cond)"
    "|potr[fi]|pstrf|symeig": [lambda x, _: (x.positive_definite(),)],
    r"(linalg.)?(qr|geqrf|svd.+|pca_lowrank|matrix_rank|pinv.*|nuclear_norm)|svd": [
        lambda x, _: (x(x.size // 64, 64),)
    ],
    "linalg.svd": [lambda x, _: (x(x.size // 64, 64), False)],
    "sparse.mm|smm|hspmm": [lambda x, _: (_sparse(x), x(x.side, 128))],
    "sparse.addmm": [lambda x, _: (x(x.side, 128), _sparse(x), x(x.side, 128))],
    "sparse.(log_)?softmax|sparse.sum": [lambda x, _: (_sparse(x), 1)],
    "T.coalesce|T.to_dense": [lambda x, _: (_sparse(x),)],
    "T.sparse_mask": [lambda x, _: (x(x.side, x.side), _sparse(x))],
    "sparse.sampled_addmm": [
        lambda x, _: (x.kept(_sparse(x).to_sparse_csr()), x(x.side, 128), x(128, x.side))
    ],
    "quantize_per_tensor": [lambda x, _: (x(), 0.1, 0, tt.qint8)],
    "fake_quantize_per_tensor_affine": [lambda x, _: (x(), 0.1, 0, 0, 255)],
    "_fake_quantize_learnable_per_tensor_affine": [lambda x, _: (x(), x(1), x(1), 0, 255)],
    "_?fake_quantize.*channel_affine": [lambda x, _: (x(), x(x.rows), x(x.rows), 0, 0, 255)],
    "quantize_per_channel": [lambda x, _: (x(), x(x.rows), x.ids(2, x.rows), 0, tt.qint8)],
    "int_repr|dequantize": [lambda x, _: (_quantized(x()),)],
    "choose_qparams_optimized": [lambda x, _: (x(x.size // 16), x.size // 16, 20, 0.2, 4)],
    "_rowwise_prune": [lambda x, _: (x(), x.kept(x.mask()[:, 0].clone()), tt.int32)],
    "quantized_max_pool.d": [lambda x, name: (_quantized(x.images(_rank(name))), 2)],
    "quantized_batch_norm": [lambda x, _: (_quantized(x.images(2)), x(4), x(4), x(4), x(4), 1e-5, 0.1, 0)],
    "quantized_.*_cell": [_quantized_cell],
    "sspaddmm": [lambda x, _: (x.kept(x(x.side, 16).to_sparse()), _sparse(x), x(x.side, 16))],
    "T.to_sparse_bs[rc]": [lambda x, _: (x(), (2, 2))],
    "nested.nested_tensor": [lambda x, _: ([x(), x(2, x.columns)],)],
    "nested.to_padded_tensor": [lambda x, _: (tt.nested.nested_tensor([x(), x(2, x.columns)]), 0.0)],
    "movedim": [lambda x, _: (x(), 0, 1)],
    "mvlgamma": [lambda x, _: (x(), 1)],
    "_utils._unflatten_dense_tensors": [lambda x, _: (x(x.size), [x()])],
}

# What a required parameter of this name gets, if it is not a tensor of the usual shape.
_BY_NAME: dict[str, Callable[[Inputs], Any]] = {
    "size|shape": lambda x: (x.rows, x.columns),
    "dims|repeats|pad": lambda x: (1, 0),
    "dim|dim0|axis0|index|start": lambda x: 0,
    "dim1|axis1|destination|length|shifts": lambda x: 1,
    "n|chunks": lambda x: 3,
    "split_size.*": lambda x: x.rows // 2,
    "fill_value|value|threshold|p|min|max": lambda x: 0.5,
    "train": lambda x: True,
    "mask|condition": Inputs.mask,
}

# Operators with no work that grows: they read or set what describes a tensor, or wrap memory that exists.
# Then those that make a Python object of each element, and those that need a GPU.
_WITHOUT_BULK = re.compile(
    r"T\.(item|__(bool|int|float|complex|index)__|(crow_|col_|ccol_|row_|_)?indices|_?values|_nnz|is_coalesced"
    r"|sparse_(blocksize|resize.*)|qscheme|offsets|refine_names|align_.*|as_subclass|new|_relayout|retain_grad)|is_nonzero"
    r"|can_cast|promote_types|set_printoptions|scalar_tensor|from.*|.*empty_.*|broadcast_shapes|align_tensors"
    r"|q_.*|resize_as_sparse_|sparse_.*_tensor|_make_per_.*|nn.attention.bias.*"
    r"|T\.(tolist|apply_|map2?_|cuda|pin_memory)"
)


def operators() -> dict[str, Any]:
    """One spelling of each public operator, with `F` for `nn.functional` and `T` for `Tensor`."""
    found: dict[Any, tuple[str, Any]] = {}
    for path, value in sorted(PUBLIC.items(), key=lambda item: item[0].startswith("Tensor.")):
        function = getattr(value, "fget", value)
        name = path.replace("nn.functional.", "F.").replace("Tensor.", "T.")
        if entry := getattr(function, "_entry_point", None):
            found.setdefault(entry.operator, (name, function))
    return {name: function for name, function in found.values() if not _WITHOUT_BULK.fullmatch(name)}


def _from_parameters(function: Any, x: Inputs, name: str) -> Arguments:
    def argument(parameter: Any) -> Iterator[Any]:
        make = next((make for names, make in _BY_NAME.items() if re.fullmatch(names, parameter.name)), None)
        if make is not None:
            yield make(x)
        elif parameter.kind is parameter.VAR_POSITIONAL:
            yield from (x(), x())
        elif name.startswith("_foreach") or str(parameter.annotation).startswith("Sequence[Tensor]"):
            yield [x(), x()]
        else:
            yield x()

    parameters = function._entry_point.operator.signature.parameters.values()
    return tuple(value for each in parameters if each.default is each.empty for value in argument(each))


def calls(name: str, function: Any) -> list[Callable[[Inputs], Callable[[], Any]]]:
    """For each way of calling an operator, what makes its arguments and returns the call."""

    def prepared(recipe: Recipe, x: Inputs) -> Callable[[], Any]:
        *arguments, last = recipe(x, name) or ({},)
        return (
            partial(function, *arguments, **last)
            if type(last) is dict
            else partial(function, *arguments, last)
        )

    recipes = [each for names, listed in _TABLE.items() if re.fullmatch(names, name) for each in listed]
    return [partial(prepared, each) for each in recipes or [partial(_from_parameters, function)]]
