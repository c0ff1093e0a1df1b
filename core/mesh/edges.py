"""Finding the edges of faces that do not come with any."""

import numpy as np

from ..arrays import Ints, first_equal, flags, indices, offsets, pair_keys, renumber, rows


def next_corners(face_offsets: Ints) -> Ints:
    """(corners,) the corner that follows each one round its face, given (faces + 1,) offsets."""
    following = indices(face_offsets[-1]) + 1
    following[face_offsets[1:] - 1] = face_offsets[:-1]
    return following


def rotate_corners(sides: Ints, steps: int) -> Ints:
    """(n,) the corner so many steps further round the same triangle."""
    return sides - sides % 3 + (sides + steps) % 3


def distinct_edges(pairs: Ints) -> tuple[Ints, Ints]:
    """The (n,) edge number of each of (n, 2) vertex pairs, and the (edges,) first pair on each edge."""
    return renumber(first_equal(pair_keys(pairs[:, 0], pairs[:, 1])))


def add_edges(known: Ints, pairs: Ints) -> tuple[Ints, Ints]:
    """The (known, 2) edges followed by those of the (n, 2) pairs that are new, and each pair's (n,) edge."""
    used = flags(pairs.ravel(), max(known.max(initial=0), pairs.max(initial=0)) + 1)
    candidates = np.flatnonzero(used.take(known[:, 0]) & used.take(known[:, 1])).astype(np.int32)
    firsts = first_equal(pair_keys(*np.concatenate([rows(known, candidates), pairs]).T))[len(candidates) :]
    is_new = firsts == len(candidates) + indices(len(pairs))
    numbers = np.concatenate([candidates, len(known) + offsets(is_new)[:-1]])
    return np.concatenate([known, pairs[is_new]]), numbers.take(firsts)


def find_edges(face_offsets: Ints, corner_verts: Ints, known: Ints) -> tuple[Ints, Ints]:
    """The (edges, 2) edges, starting with the known ones, and the (corners,) edge of each corner."""
    return add_edges(known, np.stack([corner_verts, corner_verts.take(next_corners(face_offsets))], axis=1))
