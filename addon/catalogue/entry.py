"""What Blender, the command line and the manual know of a tool without loading it."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...core.settings import Settings

if TYPE_CHECKING:
    from ..recipes.tool import Tool


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    """As in `bpy.ops.facetry.<name>` and `facetry <name>`."""
    label: str
    description: str
    _: KW_ONLY
    module: str
    """The one in `addon.tools` that does the work."""
    settings: type[Settings] = Settings
    icon: Any = "NONE"
    aliases: tuple[str, ...] = ()
    """Shorter names for the command line."""
    is_step: bool = False
    """Whether a recipe can hold it."""
    changes_data: bool = True
    needs_objects: bool = True
    takes_scene: bool = False
    """Whether, needing no objects, it still works on whatever the scene holds."""
    extensions: tuple[str, ...] = ()
    """Of the files that it reads or writes, through a setting named `filepath`."""
    asks_for_file: bool = True
    makes_pictures: bool = False
    """Whether its output on the command line is one of those files, and not a model."""

    @cached_property
    def tool(self) -> "Tool[Any]":
        members = vars(import_module(f"..tools.{self.module}", __package__)).values()
        return next(m for m in members if getattr(m, "entry", None) is self and not isinstance(m, type))
