from itertools import combinations

import numpy as np
import pytest

from facetry.core.jobs import finish
from facetry.core.space.contacts import contacts_job, in_contact
from facetry.core.space.triangles import Triangles
from support.checks import crosses

FLOOR = [(0, 0, 0), (4, 0, 0), (0, 4, 0)]


def contacts(triangles, margin, among=None):
    first, second = finish(contacts_job(triangles, margin, among))
    found = [tuple(sorted(pair)) for pair in zip(first.tolist(), second.tolist(), strict=True)]
    assert len(found) == len(set(found))
    return set(found)


def on_the_floor(corners):
    points, verts = np.unique(np.array(FLOOR + corners, float), axis=0, return_inverse=True)
    return Triangles(points, verts.reshape(2, 3))


@pytest.mark.parametrize(
    ("corners", "separation"),
    [
        ([(1, 1, 0.5), (2, 1, 3), (1, 2, 3)], 0.5),
        ([(-1, 1, 0), (-3, 1, 0), (-3, 2, 0)], 1),
        ([(1, 1, 0), (2, 1, 3), (1, 2, 3)], 0),
        ([(1, 1, 0), (2, 1, 0), (1, 2, 3)], 0),
        ([(1, 1, 0), (2, 1, 0), (1, 2, 0)], 0),
        ([(1, 1, -0.25), (1.1, 1, 3), (1, 1.1, 3)], -0.25),
        ([(0, 0, 0), (1, 1, -0.25), (1, 1, 3)], -0.25),
    ],
    ids=["above", "beside", "on a tip", "on a side", "lying", "stabbing", "cutting from a shared corner"],
)
def test_a_pair_is_found_from_its_separation_up(corners, separation):
    pair = on_the_floor(corners)
    assert contacts(pair, separation + 0.01) == {(0, 1)} and not contacts(pair, separation - 0.01)


@pytest.mark.parametrize(
    ("corners", "touches"),
    [
        ([(0, 0, 0), (-1, -2, 0), (-2, -1, 1)], False),
        ([(0, 0, 0), (4, 0, 0), (1, -1, 0)], False),
        ([(0, 0, 0), (4, 0, 0), (1, 1, 1)], False),
        ([(0, 0, 0), (4, 0, 0), (1, 1, 0)], True),
        (FLOOR[::-1], True),
    ],
)
def test_neighbours_touch_only_by_more_than_they_share_and_never_cross(corners, touches):
    pair = on_the_floor(corners)
    assert bool(contacts(pair, 1e-6)) == touches and not contacts(pair, -1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    points = random.random((120, 3)) + 100 * seed
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, :12]
    verts = random.permuted(np.tile(nearest, (2, 1)), axis=1)[:, :3]
    triangles, pairs = Triangles(points, verts), np.array(list(combinations(range(len(verts)), 2)))
    expected = set(map(tuple, pairs[crosses(*points[verts[pairs.T]], 1e-9)].tolist()))
    assert len(expected) > 100 and contacts(triangles, -1e-9) == expected

    among = np.arange(0, len(verts), 7)
    for margin in -0.01, 1e-9:
        expected = set(map(tuple, pairs[in_contact(triangles, *pairs.T, margin)].tolist()))
        assert contacts(triangles, margin) == expected
        assert contacts(triangles, margin, among) == {(a, b) for a, b in expected if not (a % 7 and b % 7)}


def test_no_triangles_have_no_contacts():
    assert not contacts(Triangles(np.zeros((0, 3)), np.zeros((0, 3), int)), -1)
