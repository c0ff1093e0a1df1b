"""Curved surfaces."""

from .npatch import npatch
from .npatch_settings import NPatchSettings

__all__ = ["NPatchSettings", "npatch"]
