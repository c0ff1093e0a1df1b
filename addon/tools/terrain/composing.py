"""Stamp Terrain and Carve Path: steps that reshape land where another object, their guide, stands."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Generic, TypeVar

import bpy
import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError, about
from ....core.jobs import Job, portion
from ....core.mesh import Mesh
from ....core.settings.composing import Carving, Stamping
from ....core.space.placement import nearest_quarter_turn
from ....core.terrain.cover import ATTRIBUTES, with_road_colour
from ....core.terrain.environment import Environment
from ....core.terrain.paths import Path, carve_job
from ....core.terrain.site import Site
from ....core.terrain.stamps import Heightmap, Shape, stamp_job
from ....core.vectors import transformed
from ... import catalogue
from ...blender.animation import pointed_at
from ...blender.curves import read_centre_lines
from ...blender.evaluated import DRAWABLE
from ...blender.land import is_water
from ...blender.links import notify
from ...blender.material_read import read_heights
from ...blender.mesh_read import read_geometry, read_triangles
from ...blender.objects import find_object, lookup, reference
from ...blender.placement import scale_matrix, world_matrix
from ...blender.read_cache import cached
from ...recipes.build import build
from ...recipes.environment import environment_for, upright_of
from ...recipes.hiding import is_hidden_source
from ...recipes.plan import Subject
from ...recipes.step import Step
from ...recipes.storage import StoredStep, read_steps, settings_of, source_of, subject_of, takes_steps
from ...recipes.tool import Objects, Outcome, Tool

G = TypeVar("G", bound=Stamping | Carving)
_HEIGHTMAP_HEIGHT = 0.2
"""As a share of its longer side, until it is scaled along Z."""


@dataclass(frozen=True, eq=False)
class _Placed:
    """A guide as the land sees it."""

    frame: Floats
    """(3, 3) as in a `Site`."""
    environment: Environment
    guide: Any
    """None once it has been deleted."""


def is_land(obj: Any) -> bool:
    return takes_steps(obj) and all(name in obj.data.attributes for name in ("height", "flow"))


class _GuidedStep(Step[G, _Placed, bool], Generic[G]):
    """Its extra says whether it has changed the land."""

    is_local = True
    noun: str
    """What the user calls a guide."""

    @abstractmethod
    def is_guide(self, obj: Any) -> bool:
        """Whether it is of a kind that can be one."""

    @abstractmethod
    def read_guide(self, guide: Any, to_land: Floats, settings: G) -> Any:
        """Plain values, under a (4, 4) matrix."""

    @abstractmethod
    def reshape(self, site: Site, placed: _Placed, settings: G) -> Job[Mesh]:
        """The site's own mesh, if the guide misses it."""

    def targets(self, selected: Objects, active: bpy.types.Object | None) -> Objects:
        """Guides and lands alike, with the active object first. Which is which depends on the settings."""
        first = [active] if active in selected or (selected and is_land(subject_of(active))) else []
        objects = dict.fromkeys(subject_of(obj) for obj in (*first, *selected) if not is_water(obj))
        return [obj for obj in objects if takes_steps(obj) or self.is_guide(obj)]

    def poll(self, objects: Objects) -> str:
        if not objects:
            return f"Select a {self.noun} that is over the terrain"
        meshes = list(filter(takes_steps, objects))
        lands = list(filter(is_land, objects)) or (meshes[:1] if not _scene_lands() else [])
        return Tool.poll(self, lands) if lands else ""

    def _cast(self, objects: Objects, source: str) -> tuple[Objects, Objects]:
        """The lands and the guides. Where only guides are selected, the lands are those under them."""
        guides = [find_object(source)] if source else []
        others = [obj for obj in objects if obj not in guides]
        lands, meshes = list(filter(is_land, others)), list(filter(takes_steps, others))
        if source:
            return lands or meshes or _lands_under(guides), guides
        guides = [obj for obj in others if obj not in lands and self.is_guide(obj)]
        if lands and guides:
            return lands, guides
        if not lands and (beneath := _lands_under(guides)):
            return beneath, guides
        guides = [obj for obj in others if obj not in (lands or meshes)[:1] and self.is_guide(obj)]
        return [obj for obj in lands or meshes if obj not in guides], guides

    def run(self, objects: Objects, settings: G, limit: float) -> Job[Outcome]:
        lands, guides = self._cast(objects, settings.source)
        if len(lands) == 1 and not guides:  # A second call changes the last step of this tool.
            earlier = (lookup(step.settings.source) for step in read_steps(lands[0]) if step.tool is self)
            guides = list(filter(None, earlier))[-1:]
        if not (guides and lands):
            raise InputError(f"Select both the terrain and a {self.noun} that is over it")
        if reason := Tool.poll(self, lands):
            raise InputError(reason)
        names = [reference(guide) for guide in guides]

        def with_guides(subject: Subject) -> Sequence[StoredStep]:
            for name in names:
                subject = replace(
                    subject, steps=tuple(self.added_to(subject, replace(settings, source=name)))
                )
            return subject.steps

        outcome = yield from build(lands, with_guides, limit, as_seen=True)
        _hand_over(lands, guides)
        return outcome

    def replaces(self, step: StoredStep, settings: G) -> bool:
        """Each guide has a step of its own."""
        return step.tool is self and step.settings.source == settings.source

    def added_to(self, subject: Subject, settings: G) -> list[StoredStep]:
        """The order is stamps, rivers, roads and water, so that each can allow for those before it."""
        steps, new = list(subject.steps), StoredStep(self, settings)
        if any(self.replaces(step, settings) for step in steps):
            return super().added_to(subject, settings)
        place = len(steps)
        while place and _rank(steps[place - 1]) > _rank(new):
            place -= 1
        return [*steps[:place], new, *steps[place:]]

    def dependencies(self, obj: bpy.types.Object, settings: G) -> Iterable[bpy.types.ID | None]:
        guide = lookup(settings.source)
        return [guide.data, *guide.users_collection] if guide else []

    def read(self, subject: Subject, settings: G, limit: float) -> _Placed:
        land, guide = subject.obj, lookup(settings.source)
        if getattr(settings_of(land, catalogue.ADD_TERRAIN), "preset", "") == "PLANET":
            raise InputError(
                f"'{land.name}' is a planet, and a {self.noun} needs flat land: choose another Preset"
            )
        frame = np.eye(4)
        frame[:3, :3] = upright_of(source_of(land) or land) @ scale_matrix(land)[:3, :3]
        environment = environment_for(subject, settings)
        if not (guide and guide.users_scene):
            return _Placed(frame[:3, :3], environment, None)
        if guide == land or land in pointed_at(guide):
            raise InputError(f"'{land.name}' and '{guide.name}' each depend on the other: break that cycle")
        with about(guide.name):
            if not self.is_guide(guide) and not (guide.type == "EMPTY" and getattr(settings, "image", "")):
                raise InputError(f"It is no {self.noun}: choose another")
            to_land = frame @ np.linalg.pinv(world_matrix(land)) @ world_matrix(guide)
            return _Placed(frame[:3, :3], environment, self.read_guide(guide, to_land, settings))

    def compute(self, mesh: Mesh, settings: G, inputs: _Placed, limit: float) -> Job[tuple[Mesh, bool]]:
        made = yield from portion(self._reshaped(mesh, settings, inputs), 0, 0.8)
        if made is not mesh and ATTRIBUTES["grass"] in mesh.attributes:
            yield 0.8
            made = inputs.environment.cover(made)
        return made, made is not mesh

    def draft(self, mesh: Mesh, settings: G, inputs: _Placed) -> Job[Mesh]:
        """It has no erosion, and the cover that was there before."""
        plain: Any = replace(settings, erosion=0.0) if isinstance(settings, Stamping) else settings
        made = yield from self._reshaped(mesh, plain, inputs)
        return with_road_colour(made, mesh, inputs.environment.climate)

    def _reshaped(self, mesh: Mesh, settings: G, inputs: _Placed) -> Job[Mesh]:
        if inputs.guide is None:
            return mesh
        return (yield from self.reshape(Site.of(mesh, inputs.frame), inputs, settings))

    def write(self, obj: bpy.types.Object, settings: G, extras: bool) -> None:
        guide = lookup(settings.source)
        if not (guide and guide.users_scene):
            notify(f"A {self.noun} was deleted, so its step does nothing: remove it, or choose another")
        elif not extras and getattr(settings, "strength", 1.0) > 0:
            way = {"RAISE": "up out of", "LOWER": "down into"}.get(getattr(settings, "mode", ""), "over")
            notify(f"'{guide.name}' does not change '{obj.name}' where it is: move it {way} the land")


class StampTerrain(_GuidedStep[Stamping]):
    noun = "mesh or heightmap"

    def is_guide(self, obj: Any) -> bool:
        return obj.type in (*DRAWABLE, "EMPTY")

    def hides(self, obj: bpy.types.Object, settings: Stamping) -> Iterable[bpy.types.Object]:
        """What stands on its plot, such as a house, is there to be seen."""
        stamp = lookup(settings.source)
        is_solid = stamp and min(stamp.dimensions) > 1e-3 * max(stamp.dimensions)
        return [stamp] if stamp and not (settings.mode == "FLATTEN" and is_solid) else []

    def read_guide(self, guide: Any, to_land: Floats, settings: Stamping) -> Shape | Heightmap:
        image = settings.image or (reference(guide.data) if guide.type == "EMPTY" and guide.data else "")
        points, triangles = _rectangle_of(guide, image) if guide.type == "EMPTY" else _surface_of(guide)
        turn = nearest_quarter_turn(to_land)
        if image and settings.mode != "FLATTEN" and len(points):
            pixels = cached(lambda: read_heights(image), ("heights", image)).pixels[..., 0]
            low, spans = points.min(axis=0), np.ptp(points, axis=0)
            height = _HEIGHTMAP_HEIGHT * spans[:2].max() * np.linalg.norm(to_land[:3, 2])
            return Heightmap(
                pixels, transformed(low, to_land)[:2], (to_land[:2, :2] * spans[:2]).T, float(height)
            )
        up = np.cross(*np.delete(to_land[:3, :3], np.abs(turn[2]).argmax(), axis=1).T)
        return Shape(transformed(points, to_land), triangles, up)

    def reshape(self, site: Site, placed: _Placed, settings: Stamping) -> Job[Mesh]:
        return stamp_job(site, placed.guide, settings)


class CarvePath(_GuidedStep[Carving]):
    noun = "curve"

    def is_guide(self, obj: Any) -> bool:
        return bool(obj.type == "CURVE")

    def read_guide(self, guide: Any, to_land: Floats, settings: Carving) -> list[Path]:
        paths = [Path(transformed(points, to_land), radii) for points, radii in read_centre_lines(guide)]
        if not all(np.isfinite(path.points).all() for path in paths):
            raise InputError("The curve has a NaN or infinite coordinate: move or delete that point")
        return paths

    def reshape(self, site: Site, placed: _Placed, settings: Carving) -> Job[Mesh]:
        sea = placed.environment.sea * float(np.linalg.norm(placed.frame[2]))
        return carve_job(site, placed.guide, settings, sea)


def _rank(step: StoredStep) -> int:
    if step.tool.entry is catalogue.CARVE_PATH:
        return 1 if step.settings.kind == "RIVER" else 2
    return 3 if step.tool.entry is catalogue.ADD_WATER else 0


def _surface_of(guide: Any) -> tuple[Floats, Any]:
    """Its (points, 3) and (triangles, 3), as evaluated."""
    evaluated = guide.evaluated_get(bpy.context.evaluated_depsgraph_get())
    data = evaluated.to_mesh()
    mesh = read_geometry(data) if data else Mesh.from_faces([], [])
    triangles = mesh.corner_verts.take(read_triangles(data)) if data else np.zeros((0, 3), np.int32)
    evaluated.to_mesh_clear()
    mesh.check_finite()
    return mesh.positions, triangles


def _rectangle_of(empty: Any, image: str) -> tuple[Floats, Any]:
    """The same for an empty: the picture that it shows, or else a square of its size."""
    if empty.data:
        pixels = np.array(empty.data.size) + 1e-9
        sides = empty.empty_display_size * pixels / pixels.max()
        low = sides * empty.empty_image_offset
    else:
        sides, low = np.full(2, 2 * empty.empty_display_size), np.full(2, -empty.empty_display_size)
    corners = [(*(low + sides * corner), 0) for corner in product((0, 1), repeat=2)]
    return np.array(corners), np.array([[0, 2, 3], [0, 3, 1]], np.int32)


def _scene_lands() -> list[bpy.types.Object]:
    return [obj for obj in bpy.context.visible_objects if is_land(obj) and not is_hidden_source(obj)]


def _lands_under(guides: Objects) -> Objects:
    """Those whose bounds overlap any guide's, seen from above."""

    def box(obj: Any) -> Floats:
        corners = transformed(np.array(obj.bound_box), world_matrix(obj))[:, :2]
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    boxes = [box(guide) for guide in guides]
    lands = ((land, box(land)) for land in _scene_lands() if land not in guides)
    return [
        land
        for land, own in lands
        if any((own[0] <= high).all() and (own[1] >= low).all() for low, high in boxes)
    ]


def _hand_over(lands: Objects, guides: Objects) -> None:
    """The lands are selected, so that the next tool goes to them, and the curves can be seen."""
    layer = bpy.context.view_layer
    for obj in layer.objects:
        obj.select_set(obj in lands)
    if lands[0].name in layer.objects:
        layer.objects.active = lands[0]
    for curve in (guide for guide in guides if guide.type == "CURVE" and not guide.library):
        curve.show_in_front = True  # One that is drawn from above lies under the hills.
