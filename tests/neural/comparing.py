"""Runs one function in both libraries, and compares its results and gradients."""

import typedtensor as tt

from ..oracle import assert_same, ours, torch


def doubles(*shapes, dtype=torch.float64):
    return [torch.randn(shape, dtype=dtype) for shape in shapes]


def functional(name, *arguments, **options):
    """The call of `nn.functional.<name>` on some tensors, followed by these arguments."""

    def call(library, *tensors):
        convert = ours if library is tt else lambda value: value
        return getattr(library.nn.functional, name)(*tensors, *convert(arguments), **convert(options))

    return call


def _listed(result):
    return [each for each in (result if isinstance(result, (tuple, list)) else [result]) if each is not None]


def _gradients(library, outputs, weights, inputs, create_graph):
    total = sum((each * weight).real.sum() for each, weight in zip(outputs, weights) if each.requires_grad)
    if isinstance(total, int):
        return []
    found = library.autograd.grad(total, inputs, create_graph=create_graph, allow_unused=True)
    return [library.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, found)]


def assert_agrees(call, *tensors, order=1, **tolerances):
    """`call(library, *tensors)` has PyTorch's values, with and without history, and its gradients."""
    assert_same(call(tt, *ours(tensors)), call(torch, *tensors), **tolerances)
    theirs = [each.clone().requires_grad_() for each in tensors] if order else []
    for depth in range(1, order + 1):
        mine = ours(theirs)
        actual, expected = _listed(call(tt, *mine)), _listed(call(torch, *theirs))
        assert_same(actual, expected, **tolerances)
        for step in range(1, depth + 1):
            weights = [torch.randn_like(each) if each.requires_grad else 0 for each in expected]
            expected = _gradients(torch, expected, weights, theirs, step < depth)
            actual = _gradients(tt, actual, ours(weights), mine, step < depth)
            for grad, wanted in zip(actual, expected):
                assert_same(grad, wanted, **tolerances)
            assert actual or not any(each.any() for each in expected)
