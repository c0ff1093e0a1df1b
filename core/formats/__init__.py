"""File formats, one module each."""

from .dxf import write_dxf
from .patch_files import read_patches, write_patches
from .svg import write_svg
from .vox import read_vox, write_vox

__all__ = ["read_patches", "read_vox", "write_dxf", "write_patches", "write_svg", "write_vox"]
