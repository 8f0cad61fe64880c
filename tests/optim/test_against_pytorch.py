import io
import math

import pytest

import typedtensor as tt
from tests.oracle import assert_same, ours, torch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"betas": (0.3, 0.5), "eps": 0.1, "weight_decay": 0.1, "amsgrad": True, "maximize": True}),
    ("Adam", {"weight_decay": 0.1, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {"weight_decay": 0.3, "amsgrad": True, "maximize": True, "foreach": False}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "eps": 0.1, "weight_decay": 0.1, "momentum": 0.5, "centered": True}),
    ("RMSprop", {"centered": True, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.2, "weight_decay": 0.1, "initial_accumulator_value": 0.5, "maximize": True}),
    ("Adadelta", {}),
    ("Adadelta", {"rho": 0.5, "eps": 0.1, "weight_decay": 0.1, "maximize": True}),
    ("Adamax", {}),
    ("Adamax", {"betas": (0.3, 0.5), "eps": 0.1, "weight_decay": 0.1, "maximize": True}),
    ("ASGD", {}),
    ("ASGD", {"lambd": 0.5, "alpha": 0.5, "t0": 1, "weight_decay": 0.1, "maximize": True}),
    ("NAdam", {}),
    ("NAdam", {"betas": (0.3, 0.5), "eps": 0.1, "weight_decay": 0.1, "momentum_decay": 0.5}),
    ("NAdam", {"weight_decay": 0.1, "decoupled_weight_decay": True, "maximize": True}),
    ("RAdam", {"weight_decay": 0.1, "eps": 0.1}),
    ("RAdam", {"betas": (0.5, 0.95), "weight_decay": 0.1, "decoupled_weight_decay": True, "maximize": True}),
    ("Rprop", {}),
    ("Rprop", {"etas": (0.3, 2.0), "step_sizes": (0.004, 0.08), "maximize": True}),
]


def parameters(dtype):
    torch.manual_seed(0)
    shapes = [(3, 4), (), (0, 2), (40_000,)]
    made = [torch.randn(shape, dtype=dtype) for shape in shapes] + [torch.randn(6, 4, dtype=dtype)[::2].t()]
    return [each.requires_grad_() for each in made]


def build(library, name, options, tensors):
    groups = [{"params": tensors[:2], "lr": 0.05}, {"params": tensors[2:]}]
    return getattr(library.optim, name)(groups, **options)


def step_both(mine, theirs, skipped):
    for position, (first, second) in enumerate(zip(mine._grouped_parameters(), parameters_of(theirs))):
        second.grad = None if position == skipped else torch.randn_like(second)
        first.grad = ours(second.grad)
    mine.step()
    theirs.step()
    assert_same(mine._grouped_parameters(), parameters_of(theirs))
    for first, second in zip(mine._grouped_parameters(), parameters_of(theirs)):
        assert_same(first.grad, second.grad, rtol=0, atol=0)


def parameters_of(optimizer):
    return [each for group in optimizer.param_groups for each in group["params"]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize(("name", "options"), OPTIMIZERS, ids=str)
def test_optimizers_step_for_step(name, options, dtype):
    tensors = parameters(dtype)
    mine, theirs = build(tt, name, options, ours(tensors)), build(torch, name, options, tensors)
    for step in range(8):
        step_both(mine, theirs, skipped=step)
    found, wanted = mine.state_dict(), theirs.state_dict()
    assert found["param_groups"] == wanted["param_groups"]
    assert found["state"].keys() == wanted["state"].keys()
    for number, state in wanted["state"].items():
        assert list(found["state"][number]) == list(state)
        if dtype is not torch.float32:
            assert_same(list(found["state"][number].values()), list(state.values()))
    resumed = build(tt, name, {}, ours(tensors))
    resumed.load_state_dict(ours(wanted))
    step_both(resumed, theirs, skipped=None)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_halves_follow_single_precision(dtype):
    torch.manual_seed(0)
    start, gradient = torch.randn(2, 50).to(dtype)
    mine, theirs = ours(start), start.float()
    mine.grad, theirs.grad = ours(gradient), gradient.float()
    tt.optim.AdamW([mine], 0.1).step()
    torch.optim.AdamW([theirs], 0.1).step()
    assert_same(mine, theirs.to(dtype))


def sequential(module, optimizer):
    parts = [
        module.LinearLR(optimizer, 0.1, total_iters=4),
        module.CosineAnnealingLR(optimizer, 5),
        module.CosineAnnealingWarmRestarts(optimizer, 2, 2),
        module.ConstantLR(optimizer, 0.5, 2),
    ]
    return module.SequentialLR(optimizer, parts, [4, 9, 15])


def chained(module, optimizer):
    parts = [
        module.ConstantLR(optimizer, 0.5, 3),
        module.ExponentialLR(optimizer, 0.9),
        module.CosineAnnealingLR(optimizer, 7, 0.001),
    ]
    return module.ChainedScheduler(parts)


def single(name, *arguments, **options):
    def make(module, optimizer, **more):
        return getattr(module, name)(optimizer, *arguments, **options, **more)

    return pytest.param(make, id=name)


SINGLE = [
    single("LambdaLR", [lambda epoch: 1 / (1 + epoch), lambda epoch: 0.9**epoch]),
    single("MultiplicativeLR", lambda epoch: 1 - 0.01 * epoch),
    single("StepLR", 3, 0.5),
    single("MultiStepLR", [0, 3, 3, 10], 0.5),
    single("ConstantLR", total_iters=6),
    single("LinearLR", 0.2, 0.0, 8),
    single("ExponentialLR", 0.8),
    single("PolynomialLR", 9, 2.0),
    single("CosineAnnealingLR", 7, 0.01),
    single("CosineAnnealingWarmRestarts", 3),
    single("OneCycleLR", [0.5, 1.0], 22),
    single("OneCycleLR", 1.0, epochs=2, steps_per_epoch=11, anneal_strategy="linear", three_phase=True),
    single("CyclicLR", 0.01, [0.1, 0.2], 3, 5),
    single("CyclicLR", 0.01, 0.1, 2, mode="triangular2", cycle_momentum=False),
    single("CyclicLR", 0.01, 0.1, 4, mode="exp_range", gamma=0.9),
    single("CyclicLR", 0.01, 0.1, 4, scale_fn=lambda cycle: 1 / cycle),
]


def optimizer_of(library, name="SGD"):
    groups = [{"params": [library.ones(1)], "lr": lr} for lr in (0.1, 0.3)]
    return getattr(library.optim, name)(groups)


def settings(optimizer):
    return [
        value
        for group in optimizer.param_groups
        for value in (group["lr"], group.get("betas", [group.get("momentum")])[0])
    ]


def history(library, make, name, interrupt=None):
    module, optimizer = library.optim.lr_scheduler, optimizer_of(library, name)
    scheduler, seen = make(module, optimizer), []
    for epoch in range(22):
        if epoch == interrupt:
            file = io.BytesIO()
            tt.save([optimizer.state_dict(), scheduler.state_dict()], file)
            optimizer = optimizer_of(library, name)
            scheduler = make(module, optimizer)
            for target, state in zip((optimizer, scheduler), tt.load(io.BytesIO(file.getvalue()))):
                target.load_state_dict(state)
        seen += settings(optimizer) + scheduler.get_last_lr()
        scheduler.step()
    return seen


@pytest.mark.parametrize("name", ["SGD", "Adam"])
@pytest.mark.parametrize(
    "make", [*SINGLE, sequential, chained, single("CosineAnnealingWarmRestarts", 2, 2, 0.01)]
)
def test_schedulers_step_for_step(make, name):
    found = history(tt, make, name)
    assert found == pytest.approx(history(torch, make, name), rel=1e-9, abs=1e-15)
    assert history(tt, make, name, interrupt=5) == found


@pytest.mark.parametrize("make", SINGLE)
def test_resuming_by_last_epoch_and_jumping(make):
    def run(library):
        module, optimizer = library.optim.lr_scheduler, optimizer_of(library)
        scheduler, seen = make(module, optimizer), []
        for _ in range(5):
            scheduler.step()
        scheduler = make(module, optimizer, last_epoch=5)
        for epoch in (None, None, 2, None, 13, 0):
            scheduler.step(epoch)
            seen += settings(optimizer)
        return seen

    assert run(tt) == pytest.approx(run(torch), rel=1e-9, abs=1e-15)


@pytest.mark.parametrize("growth", [1, 2, 3])
def test_warm_restarts_at_fractional_epochs(growth):
    def run(library):
        scheduler = library.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer_of(library), 2, growth)
        return [scheduler.step(tenth / 10) or scheduler.get_last_lr()[0] for tenth in range(0, 200, 3)]

    assert run(tt) == pytest.approx(run(torch), rel=1e-9, abs=1e-15)


@pytest.mark.parametrize(
    "options",
    [
        {"patience": 1},
        {"mode": "max", "patience": 0, "cooldown": 2, "factor": 0.5, "min_lr": [0.02, 0]},
        {"patience": 1, "threshold": 0.3, "threshold_mode": "abs", "eps": 0.01},
    ],
)
def test_reduce_on_plateau(options):
    def run(library):
        optimizer, seen = optimizer_of(library), []
        scheduler = library.optim.lr_scheduler.ReduceLROnPlateau(optimizer, **options)
        for epoch in range(25):
            scheduler.step(library.tensor(math.nan if epoch == 9 else math.sin(epoch) - epoch / 20))
            seen += settings(optimizer) + scheduler.get_last_lr()
        return seen

    assert run(tt) == run(torch)
