"""What strands take from the surface that they grow on, besides its shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..arrays import Floats, rows
from ..space import Camera
from .emitters import Sites


@dataclass(frozen=True, eq=False)
class Substrate:
    lengths: Floats | None = None
    """(triangles, 3) the value of the Length Group setting at each corner."""
    colours: Callable[[Sites], Floats] | None = None
    """Gives the surface's (n, 3) linear colours at n sites."""
    masks: Mapping[str, Floats] = field(default_factory=dict)
    """(vertices,) a terrain's water, roads and cover, by the names of its attributes."""
    cameras: Sequence[Camera] = ()
    """One camera at several moments."""


def at_sites(values: Floats, sites: Sites) -> Floats:
    """(n,) values that are given at (triangles, 3) corners."""
    return sites.blend(lambda triangles, corner: rows(values[:, corner, None], triangles))[:, 0]
