"""Finding the edges of faces that do not come with any."""

import numpy as np

from ..arrays import Ints, first_equal, indices, pair_keys, renumber, rows


def next_corners(face_offsets: Ints) -> Ints:
    """(corners,) the corner that follows each one round its face."""
    following = indices(face_offsets[-1]) + 1
    following[face_offsets[1:] - 1] = face_offsets[:-1]
    return following


def distinct_edges(pairs: Ints) -> tuple[Ints, Ints]:
    """Of (n, 2) vertex pairs: the number of each one's edge, and the first pair on each edge."""
    return renumber(first_equal(pair_keys(pairs[:, 0], pairs[:, 1])))


def find_edges(face_offsets: Ints, corner_verts: Ints, known: Ints) -> tuple[Ints, Ints]:
    """The (edges, 2) edges, starting with the known ones, and the (corners,) edge of each corner."""
    sides = np.stack([corner_verts, corner_verts.take(next_corners(face_offsets))], axis=1)
    pairs = np.concatenate([known, sides])
    numbers, firsts = distinct_edges(pairs)
    return rows(pairs, firsts), numbers[len(known) :]
