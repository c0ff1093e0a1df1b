"""The surface of a cage, as a welded mesh with exact normals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats, Ints, max_by, rows
from ...errors import ShapeError
from ...jobs import Job, finish, portion
from ...limits import DEFAULT_LIMIT
from ...mesh.health.winding import Winding
from ...mesh.layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute, Weights
from ...mesh.mesh import Mesh
from ...mesh.normals import mark_split_normals_sharp
from ...mesh.subdivision import FaceBatch, Subdivision, check_subdivision
from ...settings.surfaces import SurfaceSettings
from ...space import Placement
from ...tolerances import SAME_NORMAL
from ...vectors import cross, dot, length, transformed, unit
from .. import bezier
from ..detail import (
    quad_stencils,
    rates_for,
    segments_for_camera,
    segments_for_patches,
    segments_for_tolerance,
    tolerance_for,
)
from .conforming import conforming
from .control import Control
from .generated_uvs import SQUARE, generated_uvs, has_uvs
from .layout import CELL, PATCH, PLACE
from .topology import PatchTopology, sides_of

_NOT_CARRIED = (PATCH, PLACE, SQUARE, NORMALS, SHARP_FACE)
_TIP = np.radians(5)
"""A pole is a tip if its normal turns this much along one patch."""
_PROBES = np.mgrid[0:1:4j, 0:1:4j].reshape(2, -1)


def surface_job(cage: Mesh, settings: SurfaceSettings, placement: Placement, limit: float) -> Job[Mesh]:
    """`patch_surface`, as a job."""
    ends: Any = settings.ends
    control, nets, topology = patch_topology(Control.of(cage, settings.basis, ends))
    yield 0.1
    rates = _rates(topology, nets, settings, placement)
    creases = topology.seam_angles(nets) > SAME_NORMAL
    coarse, interpolated = _with_layers(topology, control, creases)
    check_subdivision(
        replace(coarse, attributes={**coarse.attributes, **interpolated}), rates, limit, settings.remedy
    )
    subdivision = Subdivision(coarse, rates)
    result = yield from portion(
        subdivision.build(lambda _: _on_vertices(subdivision, nets, _points)), 0.2, 0.7
    )

    layers = {}
    for name, layer in interpolated.items():
        yield 0.7
        elements = control.cage.elements_at(np.arange(cage.count("CORNER")), layer.domain)
        values = control.nets(rows(layer.values, elements).reshape(len(elements), -1))
        spread = _on_vertices if layer.domain == "POINT" else _on_corners
        layers[name] = layer.with_values(
            spread(subdivision, values, _points).reshape(-1, *layer.values.shape[1:])
        )
    yield 0.8
    has_tips = _has_tips(topology, nets)
    if creases.any() or has_tips:
        layers[NORMALS] = Attribute("CORNER", "FLOAT_VECTOR", _on_corners(subdivision, nets, _normals))
    else:
        layers[NORMALS] = Attribute(
            "POINT", "FLOAT_VECTOR", _on_vertices(subdivision, nets, _normals, averaged=True)
        )
    result = replace(result.with_attributes(layers), weights=_weights(subdivision, control))
    return mark_split_normals_sharp(result) if has_tips else result


def patch_surface(
    cage: Mesh,
    settings: SurfaceSettings | None = None,
    placement: Placement | None = None,
    limit: float = DEFAULT_LIMIT,
) -> Mesh:
    """The surface, with the cage's layers, with UVs if it has none, and with custom normals.

    `limit` is the largest result allowed, in bytes.
    """
    return finish(surface_job(cage, settings or SurfaceSettings(), placement or Placement(), limit))


def patch_topology(control: Control) -> tuple[Control, Floats, PatchTopology]:
    """The control, (patches, rows, rows, 3) nets and topology of the patches with any extent, wound alike."""
    control, nets, topology = conforming(control)
    kept = ~topology.over_faces(np.logical_and, topology.poles.take(topology.corner_edges))
    against = Winding.of(topology, np.ones(len(nets))).is_reversed
    if not kept.any():
        raise ShapeError("Every patch has shrunk to a point: spread the cage out")
    if against.any() or not kept.all():

        def tidied(values: Floats) -> Floats:
            flips = against.reshape(-1, *[1] * (values.ndim - 1))
            return np.where(flips, values.swapaxes(1, 2), values)[kept]

        given = control.nets
        control = Control(control.cage, lambda values: tidied(given(values)), tidied(control.corners))
        topology = PatchTopology.of(nets := control.points)

    # A pole's points must be the very same, or its normal would be made of their rounding.
    for side, row in enumerate([nets[:, :, 0], nets[:, -1], nets[:, :, -1], nets[:, 0]]):
        collapsed = topology.poles.take(topology.corner_edges[side::4])
        row[collapsed] = row[collapsed, :1]
    return control, nets, topology


def _has_tips(topology: PatchTopology, nets: Floats) -> bool:
    """Whether any pole is the tip of a cone, where each face needs a normal of its own."""
    patches, sides = np.divmod(np.flatnonzero(topology.poles.take(topology.corner_edges)), 4)
    if not len(patches):
        return False
    u, v = (
        (CELL[:, None] + np.array([[0.1], [0.9]]) * (np.roll(CELL, -1, axis=0) - CELL)[:, None])
        .reshape(-1, 2)
        .T
    )
    normals = bezier.patch_normals(nets[patches], u, v).reshape(-1, 4, 2, 3)[np.arange(len(sides)), sides]
    return bool((length(normals[:, 0] - normals[:, 1]) > _TIP).any())


def _rates(topology: PatchTopology, nets: Floats, settings: SurfaceSettings, placement: Placement) -> Ints:
    rates = np.full(len(topology.edges), settings.segments, np.int32)
    if settings.detail != "UNIFORM":
        nets, size = transformed(nets, placement.to_world), nets.shape[1]
        if settings.detail == "CAMERA":
            lines = np.stack([nets.swapaxes(1, 2), nets], axis=1).reshape(-1, size, 3)
            required = np.tile(
                segments_for_camera(lines, placement.camera, settings.edge_pixels)
                .reshape(-1, 2, size)
                .max(axis=2),
                2,
            )
        else:
            tolerance = tolerance_for(settings, nets.reshape(-1, 3))
            stencils = quad_stencils(np.eye(size * size).reshape(size, size, -1))
            required = np.maximum(
                segments_for_patches(
                    nets.reshape(len(nets), -1, 3), bezier.patch_normals(nets, *_PROBES), stencils, tolerance
                ),
                segments_for_tolerance(sides_of(nets).reshape(-1, size, 3), tolerance).reshape(-1, 4),
            )
        rates = rates_for(settings, max_by(topology.corner_edges, required.ravel(), len(rates)))
    return np.where(topology.poles, 0, np.maximum(rates, topology.min_rates()))


def _with_layers(
    topology: PatchTopology, control: Control, creases: Floats
) -> tuple[PatchTopology, dict[str, Attribute]]:
    """The topology with the layers that patches inherit, and the layers that interpolate as the points do."""
    cage, corners = control.cage, control.corners[:, [0, 1, 1, 0], [0, 0, 1, 1]].ravel()
    at_vertices = np.empty(len(topology.positions), np.int32)
    at_vertices[topology.corner_verts] = corners
    sources = {"POINT": at_vertices, "FACE": corners[::4], "CORNER": corners}
    inherited, interpolated = {}, {}
    for name, layer in cage.attributes.items():
        if name in _NOT_CARRIED or layer.domain == "EDGE" or name.startswith("."):
            continue
        if layer.interpolates and layer.domain != "FACE":
            interpolated[name] = layer
        else:
            inherited[name] = layer.with_values(
                rows(layer.values, cage.elements_at(sources[layer.domain], layer.domain))
            )
    if not has_uvs(cage):
        inherited["UVMap"] = Attribute("CORNER", "FLOAT2", generated_uvs(control, topology))
    if creases.any():
        inherited[SHARP_EDGE] = Attribute("EDGE", "BOOLEAN", creases)
    return replace(topology, attributes=inherited), interpolated


def _weights(subdivision: Subdivision, control: Control) -> Weights:
    cage, parts = control.cage, []
    for group, name in enumerate(cage.weights.names):
        at_corners = cage.weights.dense(name, len(cage.positions)).take(cage.corner_verts)
        values = _on_vertices(subdivision, control.nets(at_corners[:, None]), _points).ravel()
        vertices = np.flatnonzero(values > 0).astype(np.int32)
        parts.append((vertices, np.full(len(vertices), group, np.int32), np.minimum(values[vertices], 1)))
    return Weights(cage.weights.names, *map(np.concatenate, zip(*parts, strict=True)))


# A sampler gives (patches, points, channels): at pairs of parameters, or else on the grid that they span.
Sampler = Callable[[Floats, Floats, Floats, bool], Floats]


def _points(nets: Floats, u: Floats, v: Floats, on_grid: bool) -> Floats:
    if not on_grid:
        return bezier.patch_points(nets, u, v)
    lines = (
        bezier.points(nets, v, -2).transpose(3, 0, 2, 1).astype(np.float32)
    )  # (channels, patches, v, rows)
    planes = lines.reshape(-1, nets.shape[1]) @ bezier.bernstein(nets.shape[1] - 1, u).T.astype(np.float32)
    return np.moveaxis(planes.reshape(nets.shape[3], len(nets), -1), 0, -1)


def _normals(nets: Floats, u: Floats, v: Floats, on_grid: bool) -> Floats:
    if on_grid:
        size = np.abs(nets - nets[:, :1, :1]).max(
            axis=(1, 2, 3), keepdims=True
        )  # Keeps squares within float32.
        normals = unit(
            cross(*(_points(bezier.derivative(nets / size, axis), u, v, True) for axis in (-3, -2)))
        )
    else:
        normals = bezier.patch_normals(nets, u, v)
    normals[..., 2] += dot(normals, normals) == 0
    return normals


def _samples(batch: FaceBatch, nets: Floats, sampler: Sampler) -> tuple[Floats, Floats, Floats]:
    """The values on a batch's outlines, at its inner points, and at its poles."""
    pattern, nets = batch.pattern, rows(nets, batch.faces)
    loose = np.concatenate([pattern.weights[: len(pattern.outline_sides)], pattern.pole_weights])
    at_loose = sampler(nets, loose[:, 1] + loose[:, 2], loose[:, 2] + loose[:, 3], False)
    u, v = (np.arange(1, rate) / rate for rate in pattern.grid)
    return (
        at_loose[:, : len(pattern.outline_sides)],
        sampler(nets, u, v, True),
        at_loose[:, len(pattern.outline_sides) :],
    )


def _on_vertices(subdivision: Subdivision, nets: Floats, sampler: Sampler, averaged: bool = False) -> Floats:
    """(new vertices, channels) samples.

    Where patches meet one gives the value, unless they are `averaged`.
    """
    values = np.zeros((subdivision.counts["POINT"], nets.shape[3]), np.float32)
    for batch in subdivision.face_batches:
        outline, inner, _ = _samples(batch, nets, sampler)
        for channel, plane in enumerate(np.moveaxis(inner, -1, 0)):
            values[batch.new_vertices, channel] = plane.ravel()
        if averaged:
            points = subdivision.outline(batch)[0].ravel()
            for column, plane in zip(values.T, outline.reshape(len(points), -1).T, strict=True):
                np.add.at(column, points, plane.astype(np.float32))
        else:
            values[subdivision.outline(batch)[0]] = outline
    if averaged:
        shared = slice(subdivision.face_batches[0].new_vertices.start)
        values[shared] = unit(values[shared])
    return values


def _on_corners(subdivision: Subdivision, nets: Floats, sampler: Sampler) -> Floats:
    like = np.empty((0, nets.shape[3]), np.float32)
    return subdivision.at_corners(
        like,
        lambda batch: np.ascontiguousarray(
            np.concatenate(_samples(batch, nets, sampler), axis=1, dtype=np.float32)
        ),
    )
