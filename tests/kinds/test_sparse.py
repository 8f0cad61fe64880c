import tracemalloc

import pytest

import typedtensor as tt


def matrix():
    return tt.tensor([[0.0, 2, 0], [3, 0, 4]])


def test_a_huge_matrix_stays_small():
    size, generator = 2_000_000, tt.Generator().manual_seed(0)
    values = tt.ones(1000, requires_grad=True)
    tracemalloc.start()
    try:
        x = tt.sparse_coo_tensor(tt.randint(size, (2, 1000), generator=generator), values, (size, size))
        mixed = (x + x.t()).relu() * tt.ones(size) @ x.to_sparse_csr().to_sparse()
        total = (x @ tt.ones(size)).sum() + tt.sparse.sum(tt.sparse.softmax(mixed, 1), 0).sum()
        total.backward()
        assert tt.zeros(size, size, layout=tt.sparse_csr)._nnz() == tt.zeros_like(x)._nnz() == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200e6 and values.grad.allclose(tt.ones(1000))
    with pytest.raises(tt.UnsupportedError, match=r"cos: \[2000000, 2000000\].*to_dense\(\)"):
        x.cos()


def test_the_class_follows_dtype_and_rank():
    x = matrix().to_sparse()
    assert isinstance(x, tt.FloatTensor2D) and isinstance(x.long().unsqueeze(0), tt.LongTensor3D)
    assert x.is_sparse and not x.is_sparse_compressed and {x: 1}[x] == 1
    blocks = x.to_sparse_bsc((2, 1))
    assert blocks.is_sparse_bsc and blocks.is_sparse_compressed and blocks.sparse_blocksize() == (2, 1)
    assert blocks.t().is_sparse_bsr and blocks.t().to_dense().equal(matrix().T)


@pytest.mark.parametrize(
    "layout", [tt.sparse_coo, tt.sparse_csr, tt.sparse_csc, tt.sparse_bsr, tt.sparse_bsc]
)
def test_a_layout_has_its_effect_or_is_refused(layout):
    made = [
        tt.zeros(2, 3, layout=layout),
        tt.FloatTensor2D(2, 3, layout=layout),
        tt.empty_like(matrix(), layout=layout),
    ]
    for each in [*made, matrix().new_zeros(2, 3, layout=layout, requires_grad=True)]:
        assert each.layout is layout and each.to_dense().equal(tt.zeros(2, 3))
    assert tt.zeros_like(made[0], layout=tt.strided).layout is tt.strided
    for factory in (tt.ones, tt.randn, tt.eye):
        with pytest.raises(tt.UnsupportedError, match=layout.name):
            factory(2, 3, layout=layout)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tt.sparse_coo_tensor([[0, 3]], [1, 2], (3,)), "index 3 is out of range"),
        (lambda: tt.sparse_coo_tensor([[0, -1]], [1, 2]), "index -1 is out of range"),
        (lambda: tt.sparse_coo_tensor([[0, 1]], [1, 2, 3]), "number of entries"),
        (lambda: tt.sparse_coo_tensor([[0.5]], [1]), "integer"),
        (lambda: tt.sparse_coo_tensor([[0]], [1], (2, 2)), "1 sparse and 0 dense"),
        (lambda: tt.sparse_coo_tensor([[1, 0]], [1, 2], is_coalesced=True), "not sorted"),
        (lambda: tt.sparse_coo_tensor([[0], [0]], [1], (1 << 40, 1 << 40)), "too many elements"),
        (lambda: tt.sparse_csr_tensor([0, 2, 1], [0], [1]), "must rise"),
        (lambda: tt.sparse_csr_tensor([1, 1], [0], [1]), "must rise"),
        (lambda: tt.sparse_csr_tensor([0, 2], [1, 1], [1, 2]), "sorted and distinct"),
        (lambda: tt.sparse_csc_tensor([0, 1], [5], [1], (3, 1)), "index 5 is out of range"),
        (lambda: tt.sparse_csr_tensor([0, 1], [0], [1], (2, 2)), "2 does not match 1"),
        (lambda: tt.sparse_bsr_tensor([0, 1], [0], tt.ones(1, 2, 2), (2, 3)), "do not tile"),
        (lambda: tt.stack([matrix(), matrix() + 1]).to_sparse_csr(), "same number of entries"),
        (lambda: tt.sparse_coo_tensor([[0, 0]], [1, 2]).values(), "coalesce"),
        (lambda: matrix().to_sparse().indices().add_(9), "read-only"),
        (lambda: matrix().to_sparse() + 1, "would fill"),
        (lambda: matrix().to_sparse() ** 0, "positive power"),
        (lambda: matrix().to_sparse() @ matrix(), "3 does not match 2"),
        (lambda: matrix().indices(), "must be sparse"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(tt.TensorError, match=message):
        make()


def test_writes():
    x = matrix().to_sparse()
    x.detach().mul_(2)
    x.values().add_(1)
    x.data.add_(matrix().flip(0).to_sparse())
    assert x.t_().to_dense().T.tolist() == [[3, 5, 4], [7, 2, 9]]
    assert matrix().T.clone().sub_(x).sum() == -21
    with pytest.raises(tt.UnsupportedError):
        x.add_(tt.ones(3, 2))
    assert x.sparse_resize_((4, 2), 2, 0).to_dense()[2:].tolist() == [[4, 9], [0, 0]]
    with pytest.raises(tt.ShapeError, match="only grow"):
        x.sparse_resize_((1, 2), 2, 0)
    assert isinstance(x.sparse_resize_and_clear_((5,), 1, 0), tt.FloatTensor1D) and not x._nnz()
    assert x.resize_as_sparse_(matrix().to_sparse()).copy_(matrix().to_sparse()).to_dense().equal(matrix())
    assert tt.hspmm(x, tt.eye(3), out=x.zero_()).sparse_dim() == 1


def test_autograd_sees_writes():
    weight, leaf = tt.tensor(2.0, requires_grad=True), matrix().to_sparse().requires_grad_()
    (leaf.clone().mul_(weight).sin_()).sum().backward()
    assert weight.grad.allclose((matrix() * (2 * matrix()).cos()).sum())
    with pytest.raises(tt.AutogradError, match="leaf"):
        leaf.mul_(2)
    x = matrix().to_sparse()
    product = x @ tt.ones(3, requires_grad=True)
    x.mul_(2)
    with pytest.raises(tt.AutogradError, match="modified"):
        product.sum().backward()


def test_repeated_entries_get_their_gradient_once():
    x = tt.sparse_coo_tensor([[1, 1, 0]], [1.0, 2, 5], requires_grad=True)
    x.to_dense().square().sum().backward()
    assert x.grad.to_dense().tolist() == [10, 6]


def test_a_tensor_first_used_in_inference_mode_can_train():
    x, weight = matrix().to_sparse_csr(), tt.ones(3, 1, requires_grad=True)
    with tt.inference_mode():
        x @ weight
    (x @ weight).sum().backward()
    assert weight.grad.flatten().tolist() == [3, 2, 4]
