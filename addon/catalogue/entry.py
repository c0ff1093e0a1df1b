"""What Blender, the command line and the manual know of a tool without loading it."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ...core.settings import Settings

GEOMETRY = "MESH", "PARTICLES", "HAIR", "LINES", "INSTANCES"
"""What a generator can make. Further steps can follow one that makes a mesh."""


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    """As in `bpy.ops.facetry.<name>` and `facetry <name>`."""
    label: str
    description: str
    implementation: str
    """Its class, as a dotted path under `addon.tools`."""
    settings: type[Settings] = Settings
    _: KW_ONLY
    takes: Literal["SELECTION", "SCENE", "FILE", "NOTHING"] = "SELECTION"
    makes: Literal[
        "STEP", "MESH", "PARTICLES", "HAIR", "LINES", "INSTANCES", "EDIT", "REPORT", "FILE", "IMAGE"
    ] = "EDIT"
    """A step of the selected objects' recipes, a new object of some `GEOMETRY` with a recipe of its own,
    a single edit to the scene, or something that leaves the scene alone."""
    title: str = ""
    """A shorter label, for the step's heading in a recipe."""
    icon: Any = "NONE"
    aliases: tuple[str, ...] = ()
    """Shorter names for the command line."""
    extensions: tuple[str, ...] = ()
    """Of the files that it reads or writes, through a setting named `filepath`."""

    @property
    def is_step(self) -> bool:
        return self.makes in ("STEP", *GEOMETRY)

    @property
    def changes_data(self) -> bool:
        return self.is_step or self.makes == "EDIT"

    @property
    def makes_pictures(self) -> bool:
        return self.takes == "SCENE" and not self.changes_data
