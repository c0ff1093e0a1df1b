"""File formats, one module each."""

from .patch_files import read_patches, write_patches

__all__ = ["read_patches", "write_patches"]
