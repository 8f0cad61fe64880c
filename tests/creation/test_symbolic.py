import pytest

import typedtensor as tt
from typedtensor._core.dispatch.abstract import abstract_tensor, evaluate
from typedtensor._rules.branching import Undecidable
from typedtensor._rules.symbolic import symbol
from typedtensor._rules.unknown import Unknown, is_unknown

A, B, T = map(symbol, "ABT")


def matrix():
    return abstract_tensor((B, T), tt.float32)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: tt.arange(T), "int64 T"),
        (lambda: tt.arange(A, A + T, device="cuda"), "int64 T"),
        (lambda: tt.arange(0, 2 * T, 2, dtype=tt.float32), "float32 T"),
        (lambda: tt.arange(T, 0, -1), "int64 T"),
        (lambda: tt.arange(Unknown()), "int64 ?"),
        (lambda: tt.arange(0, T, 0.5), "float32 ?"),
        (lambda: tt.linspace(0, Unknown(float), T), "float32 T"),
        (lambda: tt.full((B, T), T), "int64 B T"),
        (lambda: tt.full((B,), Unknown(bool)), "bool B"),
        (lambda: tt.eye(T), "float32 T T"),
        (lambda: tt.tensor([[T, 1], [Unknown(float), 2]]), "float32 2 2"),
        (lambda: tt.tensor([matrix().sum().double()]), "float64 1"),
        (lambda: tt.tensor(T, device="cuda"), "int64"),
        (lambda: tt.as_tensor(matrix(), tt.int8), "int8 B T"),
        (lambda: tt.FloatTensor2D(B, T, pin_memory=True, requires_grad=True), "float32 B T"),
        (lambda: tt.LongTensor(matrix().shape), "int64 B T"),
        (lambda: tt.LongTensor(matrix()), "int64 B T"),
        (lambda: tt.LongTensor0D(T), "int64"),
        (lambda: matrix().to("cuda", tt.half).cpu().contiguous(), "float16 B T"),
        (lambda: matrix().new_ones(matrix().size(-1), matrix().numel()), "float32 T B * T"),
        (lambda: matrix().type(tt.LongTensor).fill_(T).fill_diagonal_(0), "int64 B T"),
        (lambda: matrix().resize_(A), "float32 A"),
        (lambda: tt.randn_like(matrix()).uniform_(0, Unknown(float)), "float32 B T"),
        (lambda: tt.randint(A, (B, T)), "int64 B T"),
        (lambda: tt.randperm(T), "int64 T"),
        (lambda: tt.multinomial(matrix(), A), "int64 B A"),
        (lambda: tt.nn.functional.dropout(matrix(), Unknown(float), Unknown(bool)), "float32 B T"),
        (lambda: tt.nn.functional.alpha_dropout(matrix(), Unknown(float), True), "float32 B T"),
        (lambda: tt.meshgrid(tt.ones(A), tt.ones(B), indexing="xy")[0], "float32 B A"),
        (lambda: tt.vander(tt.ones(A), T), "float32 A T"),
        (lambda: tt.tril_indices(T, T), "int64 2 ?"),
        (lambda: tt.empty_strided((B, T), (1, B)), "float32 B T"),
    ],
)
def test_types(call, expected):
    assert {" ".join(map(str, (each.dtype.name, *each.shape))) for each in evaluate(call)} == {expected}


def test_errors_are_found_without_data():
    for call in (
        lambda: tt.FloatTensor1D(B, T),
        lambda: tt.tensor([[T], []]),
        lambda: tt.ByteTensor([256]),
        lambda: tt.ones(2, T).item(),
        lambda: matrix().size(2),
    ):
        with pytest.raises(tt.TensorError):
            evaluate(call)


def test_values_are_not_guessed():
    assert sorted(evaluate(lambda: matrix().is_contiguous())) == [False, True]
    assert all(map(is_unknown, evaluate(lambda: matrix().stride(0))))
    assert all(map(is_unknown, evaluate(lambda: matrix().sum().item())))
    assert all(map(is_unknown, evaluate(lambda: matrix().data_ptr())))
    for method in ("tolist", "numpy"):
        with pytest.raises(Undecidable):
            evaluate(lambda method=method: getattr(matrix(), method)())
