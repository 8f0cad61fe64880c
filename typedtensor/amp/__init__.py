"""Training in mixed precision."""

from .._api.settings.autocast import autocast
from ._custom import custom_bwd, custom_fwd, is_autocast_available
from ._scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
