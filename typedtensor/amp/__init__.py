"""Training in mixed precision."""

from .._api.settings.autocast import autocast
from ._scaler import GradScaler

__all__ = ["GradScaler", "autocast"]
