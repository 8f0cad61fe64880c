"""The contents of the stored files. version_1*.safetensors were written by commit e0d3527."""

import argparse
import io
import math
from pathlib import Path

import numpy as np

import typedtensor as tt
from typedtensor._rules import dtypes

FOLDER = Path(__file__).parent


def checkpoint():
    """In version_1.safetensors."""
    weight = tt.arange(6.0).reshape(2, 3)
    return {
        "model": {"embedding": weight, "head": weight, "bias": tt.ones(2, requires_grad=True)},
        "state": {0: {"step": tt.tensor(3.0)}, "0": None},
        "dtypes": [tt.from_numpy(np.arange(3).astype("float32")).to(dtype) for dtype in dtypes.ALL],
        "plain": (True, -(2**70), 0.1, -0.0, math.inf, -math.inf, math.nan, "naïve \ud800", [], (), {}),
        "ours": [tt.bfloat16, tt.device("cuda:1"), tt.Size([2, 3])],
    }


def kinds():
    """In version_1_kinds.safetensors."""
    eye = tt.eye(3)
    return {
        "eye": eye,
        "tied": eye,
        "column": eye[:, 1],
        "coo": eye.to_sparse().requires_grad_(),
        "other coo": (eye * 2).to_sparse().requires_grad_(),
        "csr": eye.to_sparse_csr(),
        "quantized": tt.quantize_per_tensor(eye, 0.5, 3, tt.quint8),
        "by channel": tt.quantize_per_channel(
            eye, tt.tensor([0.5, 1, 0.25]), tt.tensor([0, 1, 2]), 0, tt.qint8
        ),
        "nested": tt.nested.nested_tensor([tt.ones(1, 2), tt.zeros(3, 2)]),
        "named": eye.refine_names("rows", "columns"),
    }


def additions():
    """In version_2.safetensors, after the other two."""
    base = tt.arange(12.0).reshape(3, 4)
    return {
        "parameter": tt.nn.Parameter(tt.ones(2)),
        "views": [base, base.t()[1:], tt.view_as_complex(base.view(3, 2, 2))],
        "plain": [b"\0\xff", 1 - 2j, {1}, frozenset("a"), Path("runs/1"), argparse.Namespace(lr=0.1)],
        "keys": {(1, "a"): 0, None: 1, 0.5: 2},
        "array": np.arange(4, dtype=np.uint32),
    }


def assert_equal(found, wanted):
    assert type(found) is type(wanted)
    if isinstance(wanted, tt.Tensor):
        facts = [(each.dtype, each.requires_grad, repr(each)) for each in (found, wanted)]
        assert facts[0] == facts[1]
        if wanted.layout is tt.strided and not (wanted.is_quantized or wanted.is_nested):
            assert found.shape == wanted.shape and found._data.tobytes() == wanted._data.tobytes()
    elif isinstance(wanted, (dict, list, tuple)):
        items = (list(each.items() if isinstance(each, dict) else each) for each in (found, wanted))
        for first, second in zip(*items, strict=True):
            assert_equal(first, second)
    else:
        assert repr(found) == repr(wanted)


def saved(value, **options):
    tt.save(value, stream := io.BytesIO(), **options)
    return stream.getvalue()


def loaded(contents, **options):
    return tt.load(io.BytesIO(contents), **options)
