"""Light, baked into one picture that many meshes share."""

from ..settings.shading import LightmapSettings
from .baking import Lightmap, Receiver, bake_lightmap

__all__ = ["Lightmap", "LightmapSettings", "Receiver", "bake_lightmap"]
