"""The scene's lamps."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.hashing import fingerprint
from ...core.shading import Light
from ...core.shading.emission import Emission, measure_emission, measure_picture, measure_sun
from ...core.vectors import length
from . import cycles, scratch
from .evaluated import instances, rendered
from .material_read import material_inputs, material_signature, output_node, source_of, upstream
from .nodes import Graph

_PLAIN = {
    "energy": 4 * np.pi**2,
    "color": (1, 1, 1),
    "shadow_soft_size": 0,
    "exposure": 0,
    "use_temperature": False,
    "normalize": True,
}
_PLACED = "NEW_GEOMETRY", "OBJECT_INFO", "VECT_TRANSFORM", "UVMAP"
_MOST_CACHED = 64
_measured: dict[str, Emission] = {}
"""What Cycles found, by the hash of a lamp's nodes."""


class _Reach(NamedTuple):
    """What a lamp's object says about its light, by the names that `Light` has."""

    gives_diffuse: bool = True
    gives_highlights: bool = True
    receivers: str = ""
    blockers: str = ""

    def over(self, obj: Any) -> "_Reach":
        """An object's own, under an instancer that has this."""
        linked = obj.light_linking.receiver_collection, obj.light_linking.blocker_collection
        receivers, blockers = (collection.name_full if collection else "" for collection in linked)
        return _Reach(
            self.gives_diffuse and obj.visible_diffuse,
            self.gives_highlights and obj.visible_glossy,
            self.receivers or receivers,
            self.blockers or blockers,
        )


def read_lights() -> list[Light]:
    """Those that render, instanced ones included."""
    if not bpy.data.lights:
        return []
    depsgraph, lights, instancers = bpy.context.evaluated_depsgraph_get(), [], defaultdict(list)
    for obj in rendered():
        if obj.type == "LIGHT" and _shines(obj.data) and not _is_only_instanced(obj):
            lights.append(_light(obj.evaluated_get(depsgraph), obj.matrix_world, _Reach()))
        elif obj.is_instancer or any(each.type in ("NODES", "PARTICLE_SYSTEM") for each in obj.modifiers):
            instancers[_Reach().over(obj)].append(obj)
    for reach, objects in instancers.items():
        with closing(instances(objects, "LIGHT")) as listed:
            found = [(obj.original, each.matrix_world.copy()) for _, obj, each, _ in listed]
        lights += [_light(obj, matrix, reach) for obj, matrix in found if _shines(obj.data)]
    return [light for light in lights if light.gives_diffuse or light.gives_highlights]


def _shines(lamp: Any) -> bool:
    """A portal only guides Cycles' rays to the world."""
    return not (lamp.type == "AREA" and hasattr(lamp, "cycles") and lamp.cycles.is_portal)


def _is_only_instanced(obj: Any) -> bool:
    """What is put on its parent's vertices or faces does not render where it stands."""
    parent = obj.parent
    return bool(parent) and (parent.instance_type in ("VERTS", "FACES") or _is_only_instanced(parent))


def _light(obj: Any, placed: Any, instancer: _Reach) -> Light:
    lamp, matrix, details = obj.data, np.array(placed), dict[str, Any]()
    power, area = np.array(lamp.color) * lamp.energy * 2 ** getattr(lamp, "exposure", 0), 1.0
    power *= (emission := _emitted(lamp, placed if lamp.type == "SUN" else obj.matrix_world)).colour
    if getattr(lamp, "use_temperature", False):
        power *= lamp.temperature_color
    if lamp.type == "SUN":
        details["radius"] = lamp.angle / 2
        area = np.pi * np.sin(lamp.angle / 2) ** 2 or 1
    elif lamp.type == "AREA":
        sides = _sides(lamp)
        details = {"sides": sides, "is_round": lamp.shape in ("DISK", "ELLIPSE"), "cone": lamp.spread}
        area = np.prod(length(matrix[:3, :2].T) * sides) * (np.pi / 4 if details["is_round"] else 1)
    else:
        details = {"radius": lamp.shadow_soft_size, "soft_falloff": lamp.use_soft_falloff}
        details |= {"cone": lamp.spot_size, "blend": lamp.spot_blend} if lamp.type == "SPOT" else {}
        area = 4 * np.pi * lamp.shadow_soft_size**2 or 4
    power *= 1 if getattr(lamp, "normalize", True) else area
    details |= {"profile": emission.profile, "falloff": emission.falloff, "picture": emission.picture}
    details |= instancer.over(obj.original)._asdict()
    return Light(lamp.type, tuple(power.tolist()), matrix, casts_shadows=lamp.use_shadow, **details)


def _sides(lamp: Any) -> tuple[float, float]:
    return lamp.size, lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size


def bare_emission(block: Any, plain: tuple[float, ...]) -> tuple[float, ...] | None:
    """The colour of a lamp's or a world's nodes, if nothing feeds their shader. With none it is `plain`."""
    if not (output := output_node(block)):
        return plain
    if not (source := source_of(output.inputs["Surface"])):
        return 0.0, 0.0, 0.0
    if source.node.type in ("BACKGROUND", "EMISSION") and not any(map(source_of, source.node.inputs)):
        colour, strength = (socket.default_value for socket in source.node.inputs[:2])
        return tuple(strength * part for part in colour[:3])
    return None


def nodes_hash(block: Any) -> str:
    """It changes when a lamp's or a world's nodes do, or their images."""
    used = material_inputs([block.node_tree])
    is_film = any(getattr(each, "source", "") in ("SEQUENCE", "MOVIE") for each in used)
    return fingerprint(list(map(material_signature, used)), is_film and bpy.context.scene.frame_current)


def _emitted(lamp: Any, matrix: Any) -> Emission:
    """All but a bare colour is for Cycles to measure."""
    if colour := bare_emission(lamp, (1.0, 1.0, 1.0)):
        return Emission(np.array(colour))
    nodes = upstream(output_node(lamp).inputs["Surface"])
    if lamp.type == "SUN":
        is_placed = any(node.type.startswith("TEX_") or node.type in _PLACED for node in nodes)
        place = Matrix(matrix) if is_placed else Matrix.Identity(4)
        measure_disc = partial(
            measure_sun, marked_on=partial(_marked_sun_on, lamp.angle, place), radius=lamp.angle / 2
        )
        return _measured_as(lamp, measure_disc, "SUN", place, angle=lamp.angle)
    emission = _measured_as(lamp, measure_emission, "POINT")
    if lamp.type == "POINT":
        return emission
    if lamp.type == "SPOT":  # Its UVs span its cone.
        cone = {"spot_size": lamp.spot_size, "spot_blend": 0}
        return emission if emission.profile is None else _measured_as(lamp, measure_emission, "SPOT", **cone)
    read = {socket.name for node in nodes for socket in node.outputs if socket.is_linked}
    if "Incoming" in read or any(node.type == "TEX_IES" for node in nodes):
        return emission
    if not all(sides := _sides(lamp)):
        return emission._replace(profile=None)
    shape = {"shape": "RECTANGLE", "size": sides[0], "size_y": sides[1], "spread": 0}
    measure = partial(measure_picture, sides=sides, far=emission)
    emission = _measured_as(lamp, measure, "AREA", energy=np.pi * np.prod(sides), **shape)
    scales = matrix.to_scale()
    if emission.picture is None or read & {"UV", "Parametric"} or not all(scales):
        return emission
    # Its picture may be fixed in the scene's space, so it is measured where it stands.
    place = matrix @ Matrix.Diagonal((1, 1, 1 / abs(scales.z), 1))
    energy = np.pi * np.prod(sides) * abs(scales.x * scales.y)
    return _measured_as(lamp, measure, "AREA", place, energy=energy, **shape)


def _measured_as(
    lamp: Any, measure: Callable[..., Emission], kind: str, place: Any = None, **details: Any
) -> Emission:
    """On a white lamp of this kind and with these settings, which has the same nodes."""
    key = fingerprint(nodes_hash(lamp), kind, details, place and np.array(place))
    if not (found := _measured.pop(key, None)):
        with ExitStack() as stack:
            copy = stack.enter_context(scratch.temporary(lamp.original.copy()))
            found = measure(_lit_by(stack, copy, kind, place, details))
    _measured[key] = found
    if len(_measured) > _MOST_CACHED:
        del _measured[next(iter(_measured))]
    return found


def _lit_by(
    stack: ExitStack, lamp: Any, kind: str, place: Any, details: dict[str, Any]
) -> Callable[[Floats, int], Floats]:
    """Make a scratch lamp plain but for its nodes and these details. Gives what bakes its light."""
    lamp.animation_data_clear()
    lamp.type = kind
    lamp = lamp.type_recast()
    for name, value in (_PLAIN | details).items():
        if hasattr(lamp, name):
            setattr(lamp, name, value)
    if kind == "SUN" and hasattr(lamp, "cycles"):  # One ray a pixel, and no second by way of the surface.
        lamp.cycles.use_multiple_importance_sampling = False
    holder = stack.enter_context(scratch.holder(lamp))
    holder.matrix_world = place or holder.matrix_world
    return partial(cycles.bake_squares, kind="DIFFUSE", others=[holder], place=place)


def _marked_sun_on(angle: float, place: Any, squares: Floats, side: int) -> Floats:
    """The `marked_on` of `measure_sun`."""
    with ExitStack() as stack:
        graph = Graph.material(
            sun := stack.enter_context(scratch.temporary(bpy.data.lights.new(scratch.NAME, "SUN")))
        )
        away = graph.node("NewGeometry").outputs["Incoming"]
        across = [graph.vector("DOT_PRODUCT", away, (-axis.xyz).normalized()) for axis in place.col[:2]]
        graph.node(
            "OutputLight", graph("Emission", graph.vector("ADD", graph("CombineXYZ", *across), (1, 1, 1)))
        )
        return _lit_by(stack, sun, "SUN", place, {"angle": angle})(squares, side)
