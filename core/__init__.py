"""Facetry's geometry library: numpy arrays in, numpy arrays out, and no Blender needed."""

from .errors import FacetryError, InputError, LimitError, SettingError, TopologyError

__all__ = ["FacetryError", "InputError", "LimitError", "SettingError", "TopologyError"]
