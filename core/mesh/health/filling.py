"""Covering holes with faces that look like their neighbours."""

from dataclasses import replace

import numpy as np

from ...arrays import (
    Flags,
    Floats,
    Ints,
    first_equal,
    flags,
    groups,
    indices,
    offsets,
    pair_keys,
    rows,
    sum_by,
)
from ...graphs import orbits
from ...tolerances import SAME_NORMAL
from ...vectors import dot, length, reciprocal
from ..edges import add_edges, next_corners
from ..layers import NORMALS, SHARP_EDGE, SHARP_FACE, Attribute
from ..mesh import Mesh
from ..normals import MeshGeometry
from ..transfer import transfer_layers, without_faces
from ..triangulation import clip_ears, to_face_planes, triangulate_faces
from .openings import CONTINUES, Openings
from .rings import bridged

_SAME_UV = 1e-5
_SHARES_A_NORMAL = np.cos(np.radians(50))


def fill(mesh: Mesh, openings: Openings, outlines: Ints, chosen: Flags) -> Mesh:
    """Cap the openings that (openings,) flags mark: with a quad among quads, and else with triangles.

    Loops that have the same one of the (openings,) `outlines` get one cap between them.
    """
    if not chosen.any():
        return mesh
    caps, kept, is_bridge = _polygons(openings, outlines, chosen)
    rims = openings.rims.take(kept)
    # Beside each cap's corner.
    leaving, arriving = mesh.next_corners.take(rims), openings.caps.shifted(openings.rims, -1).take(kept)
    if (normals := mesh.custom_normals()) is not None:
        mesh = mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", normals)})

    neighbours = mesh.corner_faces.take(rims)
    templates = neighbours.take(_most_common(caps, mesh.material_indices.take(neighbours)))
    faces, corners = mesh.count("FACE"), mesh.count("CORNER")
    filled = replace(
        mesh,
        face_offsets=offsets(np.append(mesh.face_sizes, caps.face_sizes)),
        corner_verts=np.append(mesh.corner_verts, caps.corner_verts),
        edges=caps.edges,
        corner_edges=np.append(mesh.corner_edges, caps.corner_edges),
    )
    old_edges = indices(len(caps.edges))
    old_edges[len(mesh.edges) :] = -1
    filled = transfer_layers(
        mesh,
        filled,
        {
            "EDGE": old_edges,
            "FACE": np.append(indices(faces), templates),
            "CORNER": np.append(indices(corners), leaving),
        },
    )
    for name, layer in filled.attributes.items():
        new = layer.values[corners:]
        if name == NORMALS:
            flat = MeshGeometry(caps, caps.positions).flat_normals
            # A cap among flat-shaded faces is flat-shaded too.
            is_curved = length(new - rows(layer.values, rims)) > SAME_NORMAL
            blends = caps.over_faces(np.logical_or, is_curved).take(caps.corner_faces)
            new[:] = np.where((blends & (dot(new, flat) > _SHARES_A_NORMAL))[:, None], new, flat)
        elif (layer.domain, layer.kind) == ("CORNER", "FLOAT2"):
            new[:] = _one_island(mesh, caps, layer.values, leaving, arriving, is_bridge)

    among_quads = (caps.face_sizes == 4) & (mesh.face_sizes.take(templates) > 3)
    to_cut, avoided = (caps.face_sizes > 3) & ~among_quads, None
    joined = pair_keys(
        *mesh.edges[flags(caps.corner_verts, len(mesh.positions)).take(mesh.edges).all(axis=1)].T
    )
    if (to_cut & (doubles := _would_double_an_edge(caps, joined, None))).any():
        avoided, doubles = joined, _would_double_an_edge(caps, joined, joined)
    to_cut &= ~doubles
    keyholes = caps.corner_faces[caps.repeated_corners(caps.corner_verts)]
    to_cut[keyholes] = True
    filled = _with_hard_rims(filled, openings, chosen)
    filled = triangulate_faces(filled, np.append(np.zeros(faces, bool), to_cut), avoided)[0]
    if len(keyholes) and len(pinched := filled.repeated_corners(filled.corner_verts)):  # The loops crossed.
        return without_faces(filled, flags(filled.corner_faces[pinched], filled.count("FACE")))
    return filled


def _polygons(openings: Openings, outlines: Ints, chosen: Flags) -> tuple[Mesh, Ints, Flags]:
    """A polygon for each cap, with an edge added for each bridge to an island.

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
    edges, corner_edges = loops.edges, loops.corner_edges.take(kept)
    if rings:
        bridges = np.stack([verts[is_bridge], loops.corner_verts.take(ahead[is_bridge])], axis=1)
        edges, corner_edges[is_bridge] = add_edges(edges, bridges)
    return Mesh(loops.positions, starts, verts, edges, corner_edges), kept, is_bridge


def _with_hard_rims(mesh: Mesh, openings: Openings, chosen: Flags) -> Mesh:
    """The cap on a smooth-shaded tube must not bend the shading of its wall."""
    caps = openings.caps
    is_end = chosen & (caps.face_sizes > 4) & (openings.cosines < CONTINUES)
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


def _would_double_an_edge(caps: Mesh, joined: Ints, avoided: Ints | None) -> Flags:
    """Whether a diagonal of each cap is among the (n,) `joined` pair keys. Such a cap stays whole."""
    corners = clip_ears(caps, np.ones(caps.count("FACE"), bool), avoided)
    starts, stops = corners.ravel(), np.roll(corners, -1, axis=1).ravel()
    diagonal = (caps.next_corners.take(starts) != stops) & (starts < stops)
    starts, stops = starts[diagonal], stops[diagonal]
    keys = pair_keys(caps.corner_verts.take(starts), caps.corner_verts.take(stops))
    doubled = np.isin(keys, joined) | (first_equal(keys) != indices(len(keys)))
    return sum_by(caps.corner_faces.take(starts), doubled.astype(float), caps.count("FACE")) > 0
