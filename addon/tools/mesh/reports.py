"""The latest inspection, kept where both the panel and scripts can read it, and what each tool last said."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import bpy
from bpy.app import handlers, timers

from ...blender.progress import is_blender_busy, redraw_sidebars

if TYPE_CHECKING:
    from ....core.mesh import Mesh

PROPERTY = "facetry_report"

latest: dict[str, tuple[int, str]] = {}
"""By tool: the `session_uid` of the scene, and the summary."""
_signatures: dict[int, str] = {}
"""By `session_uid`: the `signature` of each object whose report still holds."""
_touched: set[int] = set()
"""Those of them that Blender has updated since. A change of mode does that too, so each is compared."""
_PATIENCE = 0.1
"""Seconds between comparisons."""


def read_inspected(data: bpy.types.Mesh) -> "Mesh":
    """As much of the mesh as `signature` needs."""
    from ...blender.mesh_read import read_mesh

    return read_mesh(data, layers=False, active_uvs=True)


def signature(obj: bpy.types.Object, mesh: "Mesh") -> str:
    """It changes with the mesh's shape, topology and UVs, and with the object's scale."""
    from ....core.hashing import fingerprint

    shapes = [points + 0 for points in (mesh.positions, *mesh.shape_keys.values())]  # Edit Mode clears -0.
    scale = [f"{size:.4g}" for size in obj.matrix_world.to_scale()[:]]
    uvs = [layer.values for layer in mesh.attributes.values()]
    return fingerprint(shapes, mesh.face_offsets, mesh.corner_verts, mesh.edges, scale, uvs)


def store(records: Sequence[Mapping[str, Any]], signatures: Mapping[int, str]) -> None:
    _signatures.clear()
    _signatures.update(signatures)
    setattr(bpy.context.window_manager, PROPERTY, json.dumps(records))


def _stored() -> list[dict[str, Any]]:
    return json.loads(getattr(bpy.context.window_manager, PROPERTY))


def update(record: Mapping[str, Any], signatures: Mapping[int, str]) -> None:
    others = (other for other in _stored() if other["name"] != record["name"])
    store([*others, record], {**_signatures, **signatures})


def record_of(obj: bpy.types.Object | None) -> dict[str, Any] | None:
    """The object's report, unless it has changed since."""
    if obj is not None and bpy.app.background:  # No timer would fire.
        _compare(obj)
    if obj is None or obj.session_uid not in _signatures:
        return None
    return next((record for record in _stored() if record["name"] == obj.name), None)


def others_unfit(obj: bpy.types.Object) -> int:
    """How many of the objects that were inspected with this one are not fit to print."""
    return sum(not record["printable"] for record in _stored() if record["name"] != obj.name)


def thickness_of(obj: bpy.types.Object) -> float:
    """The Min Thickness of the object's latest report, even one that no longer holds."""
    return next((record["min_thickness"] for record in _stored() if record["name"] == obj.name), 0.0)


def _compare(obj: bpy.types.Object) -> None:
    if (known := _signatures.get(obj.session_uid)) and not (
        isinstance(obj.data, bpy.types.Mesh) and known == signature(obj, read_inspected(obj.data))
    ):
        del _signatures[obj.session_uid]


def _compare_touched() -> float | None:
    """On a timer, since a mesh in Edit Mode cannot be read from a handler or a panel."""
    if is_blender_busy():
        return _PATIENCE
    for obj in [obj for obj in bpy.data.objects if obj.session_uid in _touched]:
        _compare(obj)
    _touched.clear()
    redraw_sidebars()
    return None


def _touch(uids: Iterable[int]) -> None:
    _touched.update(_signatures.keys() & uids)
    if _touched and not bpy.app.background and not timers.is_registered(_compare_touched):
        timers.register(_compare_touched, first_interval=_PATIENCE)


@handlers.persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if _signatures:
        changes = (
            each for each in depsgraph.updates if each.is_updated_geometry or each.is_updated_transform
        )
        _touch(change.id.original.session_uid for change in changes)


@handlers.persistent
def _after_undo(*_: Any) -> None:
    _touch(_signatures)


@handlers.persistent
def _forget(*_: Any) -> None:
    _signatures.clear()
    _touched.clear()


HANDLERS: list[tuple[list[Any], Any]] = [
    (handlers.depsgraph_update_post, _after_update),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.load_pre, _forget),
]


def summary_of(tool: str) -> str:
    scene, summary = latest.get(tool, (0, ""))
    return summary if scene == bpy.context.scene.session_uid else ""


def register() -> None:
    text = bpy.props.StringProperty(
        default="[]", description="The latest inspection, as JSON", options={"SKIP_SAVE"}
    )
    setattr(bpy.types.WindowManager, PROPERTY, text)


def unregister() -> None:
    _forget()
    if timers.is_registered(_compare_touched):
        timers.unregister(_compare_touched)
    delattr(bpy.types.WindowManager, PROPERTY)
