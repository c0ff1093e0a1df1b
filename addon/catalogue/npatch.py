"""N-Patch and levels of detail."""

from ...core.settings import Settings, setting
from ...core.settings.surfaces import MOST_SEGMENTS, NPatchSettings
from .entry import Entry

NPATCH = Entry(
    "npatch",
    "Smooth with N-Patches",
    "Round a low-poly mesh through its own vertices, keeping its UVs, rig and shape keys (PN triangles)",
    module="surfaces.npatch",
    settings=NPatchSettings,
    icon="MOD_SMOOTH",
    is_step=True,
)


class LevelSettings(Settings):
    levels: int = setting(
        3, "Most levels to make, each with about a quarter of the faces of the one before", low=2, high=7
    )
    segments: int = setting(
        4,
        "Segments on the finest level, for objects that are not smoothed yet",
        low=2,
        high=MOST_SEGMENTS,
        slider_high=16,
        advanced=True,
    )


LEVELS = Entry(
    "make_lods",
    "Make Levels of Detail",
    "Name the object _LOD0, and add coarser N-Patch copies beside it as _LOD1, _LOD2 and so on",
    module="surfaces.levels",
    settings=LevelSettings,
    icon="DUPLICATE",
)
