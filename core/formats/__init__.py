"""File formats, one module each."""

from .dxf import write_dxf
from .patch_files import read_patches, write_patches
from .svg import write_svg

__all__ = ["read_patches", "write_dxf", "write_patches", "write_svg"]
