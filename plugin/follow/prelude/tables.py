"""What prepares a script's data: counting words, and scikit-learn's splitting and scaling."""

import math
from typing import Any

import numpy as np

from ..core.values import OPAQUE

# Nothing that is imported from the follower is followed, so this is unknown.
UNKNOWN: Any = OPAQUE


class Counter(dict[Any, Any], UNKNOWN):  # type: ignore[misc]
    def __init__(self, items: Any = (), /, **counts: Any) -> None:
        self.update(items, **counts)

    def __missing__(self, key: Any) -> int:
        return 0

    def update(self, items: Any = (), /, **counts: Any) -> None:
        if counts or isinstance(items, dict):
            UNKNOWN(self)
        else:
            for item in items:
                self[item] = self[item] + 1

    def most_common(self, n: Any = None) -> Any:
        return sorted(self.items(), key=lambda pair: -pair[1])[:n]

    def __getattr__(self, name: str) -> Any:
        return UNKNOWN(self)


def train_test_split(*arrays: Any, test_size: Any = None, train_size: Any = None, **options: Any) -> Any:
    parts = []
    for each in arrays:
        count = len(each)
        if train_size is not None:
            kept, held_out = int(UNKNOWN), int(UNKNOWN)
        else:
            share = 0.25 if test_size is None else test_size
            held_out = math.ceil(share * count) if isinstance(share, float) else share
            kept = count - held_out
        # Which rows go where is not known.
        parts += [
            [each[int(UNKNOWN)]] * size
            if isinstance(each, list)
            else each[np.random.randint(count, size=size)]
            for size in (kept, held_out)
        ]
    return parts


class Scaler(UNKNOWN):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def fit(self, *data: Any) -> Any:
        return self

    def transform(self, data: Any, *labels: Any) -> Any:
        return np.asarray(data) / float(UNKNOWN)

    fit_transform = inverse_transform = transform
