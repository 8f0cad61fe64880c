"""A small classifier with one shape bug, planted on purpose.

mypy examples/shape_bug.py      finds it without running anything: expect exactly one error
python examples/shape_bug.py    finds it again at run time
"""

from typing import Any, Generic

from beartype.roar import BeartypeCallHintViolation
from typing_extensions import TypeVar

import typedtensor as tt
from typedtensor import Dim, FloatTensor2D, FloatTensor3D, nn

B = TypeVar("B")  # sequences in a batch
T = TypeVar("T")  # steps in a sequence
D = TypeVar("D", default=Any)  # features of a step
C = TypeVar("C", default=Any)  # classes


@tt.checked
class Classifier(nn.Module, Generic[D, C]):
    def __init__(self, features: Dim[D], classes: Dim[C]) -> None:
        super().__init__()
        self.head = nn.Linear(features, classes)

    def classify(self, summary: FloatTensor2D[B, D]) -> FloatTensor2D[B, C]:
        return self.head(summary).softmax(dim=-1)

    def forward(self, steps: FloatTensor3D[B, T, D]) -> FloatTensor2D[B, C]:
        # The bug: this averages over the features. To average over time, write dim=1.
        summary = steps.mean(dim=2)
        return self.classify(summary)


def main() -> None:
    model = Classifier(features=8, classes=3)
    try:
        print(model(tt.randn(2, 5, 8)))
    except BeartypeCallHintViolation as violation:
        print(f"Caught at run time:\n{violation}")


if __name__ == "__main__":
    main()
