"""Covering holes with faces that look like their neighbours."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Floats, Ints, first_equal, flags, groups, indices, offsets, pair_keys, rows
from ...graphs import orbits
from ...jobs import Job, finish, portion
from ...tolerances import SAME_NORMAL
from ...vectors import dot, length, reciprocal
from ..edges import add_edges, next_corners
from ..layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..transfer import transfer_layers
from ..triangulation import to_face_planes
from .caps.layers import inner_values, with_inner_vertices
from .caps.rims import Rims
from .caps.shaping import Interiors, shape_caps
from .caps.spanning import span
from .caps.triangles import find_sides
from .openings import CONTINUES, Openings
from .rings import bridged

_SAME_UV = 1e-5
_SHARES_A_NORMAL = np.cos(np.radians(50))
_SMALL = 6
"""A hole with up to this many sides lacks one vertex at most, and is only spanned."""


def fill(mesh: Mesh, openings: Openings, outlines: Ints, chosen: Flags) -> Mesh:
    """Cap the openings that (openings,) flags mark: with a quad among quads, and else with triangles.

    Loops that have the same one of the (openings,) `outlines` get one cap between them. A large hole in a
    curved surface gets new vertices. All that is new comes after the mesh's own vertices, edges and faces.
    """
    return finish(fill_job(mesh, openings, outlines, chosen))


def fill_job(mesh: Mesh, openings: Openings, outlines: Ints, chosen: Flags) -> Job[Mesh]:
    """`fill`, as a job."""
    if not chosen.any():
        return mesh
    polygons, kept, is_bridge = _polygons(openings, outlines, chosen)
    beyond = openings.rims.take(kept)
    rims = Rims(mesh, polygons, mesh.corner_faces.take(beyond), is_bridge)
    templates = rims.neighbours.take(_most_common(polygons, mesh.material_indices.take(rims.neighbours)))
    caps = yield from portion(_cover(rims, mesh.face_sizes.take(templates) > 3), 0, 0.7)
    if (normals := mesh.custom_normals()) is not None:
        mesh = mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})
    grown = (
        (yield from portion(with_inner_vertices(mesh, caps.interiors), 0.7, 0.9)) if caps.interiors else mesh
    )

    # The mesh's corners beside each corner of a polygon.
    leaving, arriving = mesh.next_corners.take(beyond), openings.caps.shifted(openings.rims, -1).take(kept)
    filled = _with_faces(grown, rims, caps, templates, leaving)
    for name, layer in filled.attributes.items():
        if layer.domain != "CORNER":
            continue
        values, new = rows(layer.values, leaving), layer.values[mesh.count("CORNER") :]
        if name == NORMALS:
            # A cap among flat-shaded faces is flat-shaded too.
            is_curved = length(values - rows(layer.values, beyond)) > SAME_NORMAL
            _shade(new, filled, rims, caps, polygons.over_faces(np.logical_or, is_curved))
            continue
        if layer.kind == "FLOAT2":
            values = _one_island(mesh, polygons, layer.values, leaving, arriving, is_bridge)
        if caps.interiors:
            inner = yield from portion(inner_values(layer, values[caps.large], caps.interiors), 0.9, 0.9)
            values = np.concatenate([values, inner])
        new[:] = rows(values, caps.nodes)

    is_end = chosen & (openings.caps.face_sizes > 4) & (openings.cosines < CONTINUES)
    if caps.interiors:
        is_end[openings.caps.corner_faces[kept[caps.large[caps.interiors.carries_on]]]] = False
    return _with_hard_rims(filled, openings.caps, is_end)


class _Caps(NamedTuple):
    """The new faces. Their corners are at nodes: the polygons' corners, and after those the new vertices."""

    face_offsets: Ints
    """(faces + 1,)"""
    nodes: Ints
    """(corners,)"""
    node_corners: Ints
    """(nodes,) the polygon's corner that each is, or is nearest to."""
    large: Ints
    """(n,) the corners of the polygons that were shaped, which are the rim corners of `interiors`."""
    interiors: Interiors | None


def _cover(rims: Rims, is_among_polygons: Flags) -> Job[_Caps]:
    """The faces for each rim. One that cannot be cut up without doubling an edge stays whole."""
    mesh, polygons = rims.mesh, rims.polygons
    sizes, count = polygons.face_sizes, polygons.count("CORNER")
    on_rims = flags(polygons.corner_verts, len(mesh.positions))
    joined = pair_keys(*mesh.edges[on_rims.take(mesh.edges[:, 0]) & on_rims.take(mesh.edges[:, 1])].T)
    is_keyhole = flags(polygons.corner_faces[rims.nodes != indices(count)], len(sizes))
    is_cut, is_large = (sizes > 4) | ((sizes == 4) & ~is_among_polygons) | is_keyhole, sizes > _SMALL

    part, corners = polygons.faces_at(np.flatnonzero(is_cut))
    triangles, doubles = span(part, joined, (is_large & ~is_keyhole)[is_cut])
    triangles, is_whole = corners.take(triangles), ~is_cut
    is_whole[is_cut] = doubles & ~is_keyhole[is_cut]
    is_large[is_cut] &= ~doubles
    owners, verts = polygons.corner_faces.take(triangles[:, 0]), polygons.corner_verts.take(triangles)
    is_pinched = (verts == np.roll(verts, 1, axis=1)).any(axis=1)  # The loops of a ring crossed.
    is_large[owners[is_pinched]] = False
    found, interiors = [triangles[~(is_whole | is_large).take(owners) & ~is_pinched]], None
    yield 0.1

    (part, large), node_corners = polygons.faces_at(np.flatnonzero(is_large)), indices(count)
    if len(large):
        spanning = np.searchsorted(large, triangles[is_large.take(owners)])
        large_rims = Rims(mesh, part, rims.neighbours[large], rims.is_bridge[large])
        plain, interiors = yield from portion(shape_caps(large_rims, spanning, joined), 0.1, 1)
        found.append(large.take(plain))
    if interiors:
        found.append(np.append(large, count + indices(len(interiors.points))).take(interiors.triangles))
        node_corners = np.append(node_corners, large.take(interiors.nearest))
    triangles = np.concatenate(found)
    nodes = np.append(np.flatnonzero(is_whole.take(polygons.corner_faces)), triangles)
    face_offsets = offsets(np.append(sizes[is_whole], np.full(len(triangles), 3)))
    return _Caps(face_offsets, nodes, node_corners, large, interiors)


def _with_faces(mesh: Mesh, rims: Rims, caps: _Caps, templates: Ints, leaving: Ints) -> Mesh:
    """The mesh, which has any new vertices already, with the caps' faces and edges.

    They take their layers from the (polygons,) template faces, and the mesh's corners beside the rims'.
    """
    polygons, ahead = rims.polygons, next_corners(caps.face_offsets)
    new_verts = np.arange(len(rims.mesh.positions), len(mesh.positions), dtype=np.int32)
    verts, corners = (
        np.append(polygons.corner_verts, new_verts).take(caps.nodes),
        caps.node_corners[caps.nodes],
    )

    # A side along a rim takes that very edge, since another may join the same two vertices.
    nodes = np.append(rims.nodes, len(rims.nodes) + indices(len(new_verts))).take(caps.nodes)
    sides = find_sides(nodes, nodes.take(ahead), rims.nodes, rims.next_nodes)
    corner_edges, inner = polygons.corner_edges.take(sides), (sides < 0) | rims.is_bridge.take(sides)
    edges, corner_edges[inner] = add_edges(mesh.edges, np.stack([verts[inner], verts[ahead[inner]]], axis=1))
    filled = replace(
        mesh,
        face_offsets=np.append(mesh.face_offsets[:-1], mesh.count("CORNER") + caps.face_offsets),
        corner_verts=np.append(mesh.corner_verts, verts),
        edges=edges,
        corner_edges=np.append(mesh.corner_edges, corner_edges),
    )
    old_edges = indices(len(edges))
    old_edges[len(mesh.edges) :] = -1
    faces = templates.take(polygons.corner_faces.take(corners.take(caps.face_offsets[:-1])))
    return transfer_layers(
        mesh,
        filled,
        {
            "EDGE": old_edges,
            "FACE": np.append(indices(mesh.count("FACE")), faces),
            "CORNER": np.append(indices(mesh.count("CORNER")), leaving.take(corners)),
        },
    )


def _shade(normals: Floats, filled: Mesh, rims: Rims, caps: _Caps, is_smooth: Flags) -> None:
    """Mend the caps' (corners, 3) custom normals, which start as those of the nearest neighbours.

    Each is the cap's own, unless it is on the rim of one that (polygons,) flags call smooth, and not far off.
    """
    owners = rims.polygons.corner_faces.take(caps.node_corners.take(caps.nodes))
    own, blends = rows(rims.shape.face_normals, owners), is_smooth.take(owners)
    if caps.interiors:
        last = slice(filled.count("FACE") - len(caps.interiors.triangles), filled.count("FACE"))
        nodes = caps.interiors.triangles.ravel()
        flat = MeshGeometry(filled.face_range(last), filled.positions).flat_normals
        own[-len(nodes) :] = np.where(blends[-len(nodes) :, None], rows(caps.interiors.normals, nodes), flat)
    blends &= (caps.nodes < len(rims.nodes)) & (dot(normals, own) > _SHARES_A_NORMAL)
    normals[~blends] = own[~blends]


def _polygons(openings: Openings, outlines: Ints, chosen: Flags) -> tuple[Mesh, Ints, Flags]:
    """A polygon for each cap, which goes to each island and back by a bridge. Bridges have no edge yet.

    Also gives the (corners,) source of each corner in `openings.caps`, and whether its side is a bridge.
    """
    loops, in_ring = openings.caps, np.bincount(outlines, minlength=len(outlines)).take(outlines) > 1
    discs, kept = loops.faces_at(np.flatnonzero(chosen & ~in_ring))
    islands = np.flatnonzero(chosen & (outlines != indices(len(outlines))))
    rings = [
        part
        for run in groups(outlines[islands])
        for part in bridged(openings, outlines[islands[run[0]]], islands[run])
    ]
    kept, starts = np.concatenate([kept, *rings]), offsets(np.array([*discs.face_sizes, *map(len, rings)]))
    verts, ahead = loops.corner_verts.take(kept), kept.take(next_corners(starts))
    is_bridge = loops.corner_verts.take(ahead) != loops.next_verts.take(kept)
    return Mesh(loops.positions, starts, verts, loops.edges, loops.corner_edges.take(kept)), kept, is_bridge


def _with_hard_rims(mesh: Mesh, caps: Mesh, is_end: Flags) -> Mesh:
    """The cap on a smooth-shaded tube must not bend the shading of its wall."""
    if not is_end.any() or NORMALS in mesh.attributes or mesh.flagged(SHARP_FACE, "FACE").all():
        return mesh
    hard = flags(caps.corner_edges[is_end.take(caps.corner_faces)], len(mesh.edges))
    return mesh.with_attributes(
        {SHARP_EDGE: Attribute("EDGE", "BOOLEAN", hard | mesh.flagged(SHARP_EDGE, "EDGE"))}
    )


def _most_common(caps: Mesh, labels: Ints) -> Ints:
    """For each cap, its first corner among those with its commonest label."""
    firsts = first_equal(caps.corner_faces.astype(np.int64) << 32 | labels)
    order = np.lexsort((-np.bincount(firsts, minlength=len(firsts)), caps.corner_faces))
    return order.take(caps.face_offsets[:-1])


def _one_island(
    mesh: Mesh, caps: Mesh, uvs: Floats, leaving: Ints, arriving: Ints, is_bridge: Flags
) -> Floats:
    """(cap corners, 2) UVs that continue those of the neighbouring faces, wherever they agree.

    A hole that a UV seam runs into would smear the whole texture across its cap. There the longest unbroken
    run of the rim is kept, and the rest of the cap is unfolded from it.
    """
    out, back = (uvs[corners, 0] + 1j * uvs[corners, 1].astype(np.float64) for corners in (leaving, arriving))
    unbroken = np.abs(out - back) < _SAME_UV
    runs = orbits(np.where(caps.shifted(unbroken & ~is_bridge, 1) & ~is_bridge, caps.next_corners, -1))
    longest = _most_common(caps, runs)
    sides = runs == runs.take(longest).take(caps.corner_faces)
    known, values = sides | caps.shifted(sides, -1), np.where(sides, out, back)

    # A similarity from the cap's plane to UV space, as one complex factor, mirrored if the island is.
    plane = to_face_planes(caps) @ np.array([1, 1j])
    at = leaving.take(longest)
    a, b = (
        rows(uvs, corners.take(at)) - rows(uvs, at) for corners in (mesh.next_corners, mesh.previous_corners)
    )
    plane = np.where((a[:, 0] * b[:, 1] < a[:, 1] * b[:, 0]).take(caps.corner_faces), plane.conj(), plane)

    def mean(terms: Floats) -> Floats:
        totals = caps.over_faces(np.add, terms * known) / caps.over_faces(np.add, known.astype(float))
        return totals.take(caps.corner_faces)

    plane = plane - mean(plane)
    fitted = mean(values) + plane * mean(values * plane.conj()) * reciprocal(mean(np.abs(plane) ** 2))
    values = np.where(known, values, fitted)
    return np.stack([values.real, values.imag], axis=1)
