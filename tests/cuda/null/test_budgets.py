"""How often each job launches work and waits for it. NVRTC compiles every kernel that they use."""

import pytest

import typedtensor as tt
from typedtensor import nn
from typedtensor.nn import functional as F

from ..every_node import formulas_of_every_node
from . import workloads
from .counts import counting, second_call
from .driver import GEMM

BUDGETS = {"gpt2": 1100, "resnet18": 610, "attention": 23, "cross_entropy": 6}
_FAST_TF32, _FLOAT32 = 77, 68


@pytest.mark.parametrize("name", BUDGETS)
def test_a_workload_keeps_to_its_launches_and_never_waits(name):
    counts = workloads.WORKLOADS[name]()
    assert 0 < len(counts.launches) <= BUDGETS[name] and not counts.waits


def test_attention_takes_memory_in_proportion_to_the_length():
    def peak(length):
        tt.cuda.reset_peak_memory_stats()
        workloads.attention(length)
        return tt.cuda.max_memory_allocated() - tt.cuda.memory_allocated()

    assert peak(1024) > 8 * 12 * 1024 * 64 * 4 * 8 and peak(4096) <= 4 * peak(1024)


def test_a_whole_training_step_waits_only_to_read_the_loss():
    model = nn.Sequential(nn.Embedding(100, 32), nn.TransformerEncoderLayer(32, 2, 64), nn.Linear(32, 100))
    optimizer = tt.optim.AdamW(model.parameters())
    batch = tt.randint(100, (2, 8, 16), device="cpu").pin_memory()

    def step():
        inputs, targets = batch.cuda(non_blocking=True)
        with tt.autocast("cuda", tt.bfloat16):
            loss = F.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    assert not second_call(step).waits


@pytest.mark.parametrize("call", formulas_of_every_node())
def test_every_kind_of_node_compiles(call):
    with counting() as counts:
        call("cuda")
    assert any(each.what == "formula" for each in counts.launches)


def products(counts):
    found = [dict(zip(GEMM, each.arguments)) for each in counts.launches if each.what.startswith("cublas")]
    return [(each["Atype"], each["Ctype"], each["computeType"], each["batchCount"]) for each in found]


@pytest.mark.parametrize(("dtype", "code"), [(tt.float16, 2), (tt.bfloat16, 14)])
@pytest.mark.parametrize("batch", [(), (5,)])
def test_halves_are_multiplied_as_they_are_and_summed_in_float32(dtype, code, batch):
    left, right = tt.ones(2, *batch, 64, 64, dtype=dtype)
    counts = second_call(tt.matmul, left, right.mT)
    assert len(counts.launches) == 1 and products(counts) == [(code, code, _FLOAT32, *(batch or (1,)))]


@pytest.mark.parametrize("batch", [(), (5,)])
def test_tf32_is_used_only_when_it_is_asked_for(batch):
    x = tt.ones(*batch, 64, 64)
    assert products(second_call(tt.matmul, x, x))[0][2] == _FLOAT32
    tt.set_float32_matmul_precision("high")
    try:
        assert (
            products(second_call(tt.matmul, x, x))[0][2] == _FAST_TF32 and tt.backends.cuda.matmul.allow_tf32
        )
    finally:
        tt.backends.cuda.matmul.allow_tf32 = False
    assert tt.get_float32_matmul_precision() == "highest"


MOVES = {
    "to": lambda x, non_blocking: x.to("cuda", non_blocking=non_blocking),
    "cuda": lambda x, non_blocking: x.cuda(non_blocking=non_blocking),
    "copy_": lambda x, non_blocking: tt.empty(x.shape).copy_(x, non_blocking),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_an_upload_waits_only_if_its_pinned_source_could_change(move):
    pageable = tt.ones(8, 8, device="cpu")
    pinned = pageable.pin_memory()
    assert len(second_call(move, pinned, False).waits) == 1
    for source, non_blocking in (
        (pinned, True),
        (pinned[2:], True),
        (pageable, False),
        (pageable[:, 2:], False),
    ):
        assert not second_call(move, source, non_blocking).waits


def test_a_pointwise_result_keeps_the_order_of_its_operand():
    x = tt.ones(2, 3, 4, 5).to(memory_format=tt.channels_last)
    for result in (x.relu(), x + x, x.erfinv(), x.half(), x > 0):
        assert result.stride() == x.stride()


def test_the_peak_of_memory_counts_what_has_been_freed():
    tt.cuda.reset_peak_memory_stats()
    before = tt.cuda.memory_allocated()
    tt.empty(1 << 20)
    assert (tt.cuda.memory_allocated(), tt.cuda.max_memory_allocated()) == (before, before + (4 << 20))
    tt.cuda.empty_cache()
    assert tt.cuda.max_memory_reserved() >= tt.cuda.memory_reserved() + (4 << 20)
    tt.cuda.reset_peak_memory_stats()
    assert tt.cuda.max_memory_allocated() == before


@pytest.mark.parametrize("holder", ["nothing", "tensor", "view", "strided", "dlpack"])
def test_a_gradient_is_taken_over_only_if_nothing_else_holds_its_memory(holder):
    x, kept = tt.ones(4, 4, requires_grad=True), []
    keep = {
        "nothing": lambda grad: None,
        "tensor": lambda grad: grad,
        "view": lambda grad: grad[1:],
        "strided": lambda grad: grad.as_strided((2,), (2,), 1)._data,
        "dlpack": lambda grad: grad.__dlpack__(),
    }[holder]
    x.register_hook(lambda grad: kept.extend([grad.data_ptr(), keep(grad)]))
    x.sin().backward(tt.ones(4, 4))
    assert (x.grad.data_ptr() == kept[0]) == (holder == "nothing")


def orders(counts):
    return {each.arguments for each in counts.orders}


def test_streams():
    main, side, x = tt.cuda.current_stream(), tt.cuda.Stream(), tt.ones(4, requires_grad=True)
    assert main == tt.cuda.default_stream() != side
    with counting() as counts:
        with tt.cuda.stream(side):
            assert tt.cuda.current_stream() == side
            y = x * 2
        main.wait_stream(side)
        z = y.detach() + 1
    assert [each.arguments for each in counts.launches] == [(side.cuda_stream,), (0,)]
    assert orders(counts) == {(0, side.cuda_stream)} and not counts.waits
    with counting() as counts:
        y.backward(z)
    assert orders(counts) >= {(0, side.cuda_stream), (side.cuda_stream, 0)} and not counts.waits
    z.record_stream(side)
    with counting() as counts:
        del z
    assert (0, side.cuda_stream) in orders(counts)
