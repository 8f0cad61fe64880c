"""Finding the operator whose gradient first holds a NaN."""

from __future__ import annotations

from .._core.autograd.engine import Anomalies


def is_anomaly_enabled() -> bool:
    """Whether the backward pass stops at the first NaN."""
    return Anomalies.detected


class set_detect_anomaly:
    """Makes the backward pass raise at the first NaN, or not: from now on, or for a block.

    >>> with tt.autograd.set_detect_anomaly(True):
    ...     tt.is_anomaly_enabled()
    True
    """

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._outer, Anomalies.detected = Anomalies.detected, mode and check_nan

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        Anomalies.detected = self._outer


class detect_anomaly:
    """Inside this block, the backward pass raises at the first NaN and names its operator.

    >>> x = tt.zeros(1, requires_grad=True)
    >>> with tt.autograd.detect_anomaly():
    ...     (x.sqrt() * 0).backward()
    Traceback (most recent call last):
    AutogradError: SqrtBackward returned a gradient that holds NaN
    """

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan

    def __enter__(self) -> None:
        self._setting = set_detect_anomaly(True, self.check_nan)

    def __exit__(self, *exception: object) -> None:
        self._setting.__exit__()
