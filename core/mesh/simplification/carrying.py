"""Carrying every layer through the collapses, by playing them again on each layer's own elements."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...arrays import Floats, Ints, flags, indices, offsets, renumber, rows, stable_argsort, sum_by
from ...graphs import components, roots
from ...vectors import unit
from ..edges import find_edges
from ..layers import NORMALS, SHARP_EDGE, Attribute, Domain
from ..mesh import Mesh
from ..normals import MeshGeometry, mark_split_normals_sharp
from ..transfer import Stencils, merge_edges, transfer_layers
from .collapse import Merges
from .features import Wedges
from .shading import mended_normals


def replay(history: Sequence[Merges], layers: Sequence[tuple[Ints, int]]) -> list[tuple[Ints, Floats]]:
    """What became of the vertices or wedges of some layers, each given as (corners,) labels and their count.

    That is the (count,) one that each was merged into, and its (count,) share in that one's value. The layers
    are numbered on from one another and go through together, since most rounds are short.
    """
    starts = offsets(np.array([count for _, count in layers]))
    labels = np.stack([own + start for (own, _), start in zip(layers, starts, strict=False)], axis=1)
    count = int(starts[-1])
    parents, steps = indices(count), []
    slots = np.empty(count, np.int32)
    for merges in history:
        met = rows(labels, np.concatenate([merges.first, merges.second])).ravel()
        while not np.array_equal(above := parents.take(met), met):
            met = above
        slots[met] = indices(len(met))
        numbers, distinct = renumber(slots.take(met))
        members = met.take(distinct)
        shares = np.concatenate([1 - merges.places, merges.places]).take(distinct // len(layers))
        leaders = components(numbers[: len(met) // 2], numbers[len(met) // 2 :], len(members))
        shares /= sum_by(leaders, shares, len(members)).take(leaders)
        parents[members] = leaders = members.take(leaders)
        steps.append((members, leaders, shares))
    totals = np.ones(count, np.float32)
    for members, leaders, shares in reversed(steps):
        totals[members] = totals.take(leaders) * shares
    homes = roots(parents)
    return [(homes[start:stop] - start, totals[start:stop]) for start, stop in pairwise(starts)]


def carried(
    mesh: Mesh, wedges: dict[str, Wedges], history: Sequence[Merges], faces: Ints, places: Floats
) -> Mesh:
    """What is left of a triangle mesh: these (n,) faces and all that is loose, with every layer.

    `places` is the (vertices, 3) new position of each vertex, or of the one that it was merged into.
    """
    fans = [(each.fans.labels, len(each.fans)) for each in wedges.values()]
    (leaders, shares), *merged = replay(history, [(mesh.corner_verts, len(mesh.positions)), *fans])
    corners = (3 * faces[:, None] + indices(3)).ravel()
    corner_verts, loose = (
        leaders.take(mesh.corner_verts.take(corners)),
        leaders.take(mesh.edges[mesh.edge_face_counts == 0]),
    )
    is_kept = ~flags(mesh.corner_verts, len(leaders))
    is_kept[corner_verts] = is_kept[loose] = True
    numbers = np.where(is_kept, offsets(is_kept)[:-1], -1).take(leaders)
    face_offsets, corner_verts = 3 * indices(len(faces) + 1), numbers.take(corner_verts)
    edges, corner_edges = find_edges(face_offsets, corner_verts, numbers.take(loose))
    result = Mesh(places[is_kept], face_offsets, corner_verts, edges, corner_edges)

    sources: dict[Domain, Ints | Stencils] = {
        "POINT": _stencils(numbers, shares),
        "FACE": faces,
        "CORNER": corners,
    }
    others = {
        name: None for name, layer in mesh.attributes.items() if layer.domain == "EDGE" or name in wedges
    }
    result = transfer_layers(mesh.with_attributes(others), result, sources)
    old = MeshGeometry(mesh, mesh.positions)
    layers = {**result.attributes, **_edge_layers(mesh, numbers, result)}
    for (name, each), (labels, count), (leaders, shares) in zip(wedges.items(), fans, merged, strict=True):
        if name == NORMALS:  # Light falls on the whole area that a wedge now stands for.
            shares = sum_by(labels, np.repeat(old.areas, 3), count) + np.float32(1e-30)
            shares /= sum_by(leaders, shares, count).take(leaders)
        values = sum_by(leaders, (rows(each.layer.values, each.fans.leaders).T * shares).T, count)
        layers[name] = each.layer.with_values(
            np.ascontiguousarray(rows(values, leaders.take(labels.take(corners))))
        )
    if NORMALS in wedges:
        normals, olds = unit(layers[NORMALS].values), MeshGeometry(mesh.faces_at(faces)[0], mesh.positions)
        before = rows(wedges[NORMALS].layer.values, corners)
        layers[NORMALS] = layers[NORMALS].with_values(mended_normals(result, normals, olds, before))
        layers.pop(SHARP_EDGE, None)
    result = result.with_attributes({name: layers[name] for name in mesh.attributes if name in layers})
    return mark_split_normals_sharp(result)


def _stencils(numbers: Ints, shares: Floats) -> Stencils:
    """From the (old,) new number of each vertex, or -1, and its share."""
    members = np.flatnonzero((numbers >= 0) & (shares > 0))
    rarity = (1023 * (1 - shares.take(members))).astype(np.int64)
    members = members.take(stable_argsort(numbers.take(members).astype(np.int64) << 10 | rarity))
    return Stencils(offsets(np.bincount(numbers.take(members))), members, shares.take(members))


def _edge_layers(mesh: Mesh, numbers: Ints, result: Mesh) -> dict[str, Attribute]:
    """A new edge has the marks of all the old ones between the vertices that became its ends."""
    layers = {name: layer for name, layer in mesh.attributes.items() if layer.domain == "EDGE"}
    if not layers:
        return {}
    count = len(result.edges)
    blank = {
        name: layer.with_values(
            np.concatenate(
                [np.zeros_like(layer.values, shape=(count, *layer.values.shape[1:])), layer.values]
            )
        )
        for name, layer in layers.items()
    }
    both = merge_edges(
        replace(result, edges=np.concatenate([result.edges, numbers.take(mesh.edges)]), attributes=blank)
    )
    return {name: layer.with_values(layer.values[:count]) for name, layer in both.attributes.items()}
