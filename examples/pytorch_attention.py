"""Real PyTorch, checked by typedtensor's plugin. One shape bug is planted on purpose.

mypy examples/pytorch_attention.py      finds it without running anything: expect exactly one error
python examples/pytorch_attention.py    runs to the end, since the batch happens to equal the length
"""

from typing import TypeVar

import torch
from torch import nn

from typedtensor.torch import BoolTensor2D, FloatTensor2D, FloatTensor3D, checked

B = TypeVar("B")  # sequences in a batch
T = TypeVar("T")  # steps in a sequence
D = TypeVar("D")  # features of a step


@checked
class AttentionPool(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.score = nn.Linear(width, 1)

    def forward(self, steps: FloatTensor3D[B, T, D], is_padding: BoolTensor2D[B, T]) -> FloatTensor2D[B, D]:
        scores = self.score(self.norm(steps)).squeeze(-1)
        # The bug: the mask is the right way round already. Remove the `.T`.
        weights = scores.masked_fill(is_padding.T, -torch.inf).softmax(dim=1)
        return torch.einsum("bt,btd->bd", weights, steps)


def main() -> None:
    pool = AttentionPool(width=16)
    is_padding = torch.arange(4) >= torch.tensor([[4], [3], [4], [2]])
    print(pool(torch.randn(4, 4, 16), is_padding).shape)


if __name__ == "__main__":
    main()
