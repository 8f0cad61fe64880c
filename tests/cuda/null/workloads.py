"""Jobs at their real sizes, each of which gives the counts of one call. They run on the default device."""

import typedtensor as tt
from benchmarks.sweep.models import gpt2_task, stepping
from typedtensor import nn
from typedtensor.nn import functional as F

from .counts import second_call

VOCABULARY = 50257


def gpt2():
    """A training step on [8, 1024] tokens, with AdamW."""
    return second_call(stepping(tt, gpt2_task(tt, (8, 1024))))


def _convolution(old, new, size, stride=1):
    return nn.Sequential(nn.Conv2d(old, new, size, stride, size // 2, bias=False), nn.BatchNorm2d(new))


class _ResidualBlock(nn.Module):
    def __init__(self, old, new):
        super().__init__()
        self.first, self.second = _convolution(old, new, 3, new // old), _convolution(new, new, 3)
        self.shortcut = nn.Identity() if new == old else _convolution(old, new, 1, 2)

    def forward(self, x):
        return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()


def resnet18():
    """A training step on [32, 3, 224, 224] images, with SGD and momentum."""
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    model = nn.Sequential(
        _convolution(3, 64, 7, 2),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        *map(_ResidualBlock, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 1000),
    )
    optimizer = tt.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    images, labels = tt.randn(32, 3, 224, 224), tt.randint(1000, (32,))

    def step():
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return second_call(step)


def attention(length=1024, dtype=None):
    """Causal attention on [8, 12, 1024, 64], and its gradients."""
    *inputs, grad = (tt.randn(8, 12, length, 64, dtype=dtype, requires_grad=each < 3) for each in range(4))
    return second_call(
        lambda: tt.autograd.grad(F.scaled_dot_product_attention(*inputs, is_causal=True), inputs, grad)
    )


def cross_entropy():
    """The loss of [8192, 50257] logits, and its gradient."""
    logits, targets = tt.randn(8192, VOCABULARY, requires_grad=True), tt.randint(VOCABULARY, (8192,))
    return second_call(lambda: tt.autograd.grad(F.cross_entropy(logits, targets), logits))


WORKLOADS = {each.__name__: each for each in (gpt2, resnet18, attention, cross_entropy)}
