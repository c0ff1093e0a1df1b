"""Splitting the triangles across which light is not a straight ramp: highlights, sky light and bounces."""

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, ragged, sum_by
from ...jobs import Job, nth
from ...mesh.cutting.triangulation import Triangulation, cross_2d
from ...space.barycentric import spread_weights
from .receiver import Receiver

_VISIBLE_ERROR = 0.006
"""The root mean square, in the square root of light, which is near enough to how it looks."""
_SHORTEST = 1 / 150
"""A triangle whose sides are shorter than this fraction of the receiver's size is not split."""
_SURVEYS, _ROUNDS = 6, 3
"""Light is measured so many times, and each time serves so many rounds of splitting."""
_FIRST_SAMPLES, _SAMPLES, _LEAST_SAMPLES = 4000, 10, 5
"""Over the whole surface at first, then in each triangle, and the fewest that a triangle is judged by."""
_SHARE_PER_ROUND = 0.3
"""Of the faces that are left."""


class _Survey:
    """All the samples so far. They belong to the parents, so they outlast splits and flips."""

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.parents, self.weights = indices(0), np.zeros((0, 3))
        self.looks, self.is_buried = np.zeros((0, 3), np.float32), np.zeros(0, bool)

    def top_up(self, net: Triangulation, wanted: Ints) -> Job[None]:
        """Measure until each triangle holds its number of (triangles,) samples."""
        held = np.bincount(net.locate(self.parents, self.weights)[0], minlength=len(wanted))
        triangles, ranks = ragged(held, np.maximum(wanted - held, 0) * (held < 0.7 * wanted))
        if not len(triangles):
            return
        local = spread_weights(int(ranks.max()) + 1)[ranks]
        weights = np.einsum("nk,nkc->nc", local, net.weights.reshape(-1, 3, 3)[triangles])
        looks, is_buried = yield from self.receiver.looks(net.parents[triangles], weights)
        self.parents, self.weights = (
            np.append(self.parents, net.parents[triangles]),
            np.vstack([self.weights, weights]),
        )
        self.looks, self.is_buried = np.vstack([self.looks, looks]), np.append(self.is_buried, is_buried)

    def errors(self, net: Triangulation) -> Floats:
        """(triangles,) the mean square that is left when the best ramp is taken from each one's samples."""
        seen, count = np.flatnonzero(~self.is_buried), len(net.parents)
        triangles, local = net.locate(self.parents[seen], self.weights[seen])
        looks, held = self.looks[seen], np.bincount(triangles, minlength=count)
        judged = np.flatnonzero(held >= _LEAST_SAMPLES)
        masses, moments = (
            sum_by(triangles, (local[:, :, None] * factor[:, None]).reshape(-1, 9), count)[judged].reshape(
                -1, 3, 3
            )
            for factor in (local, looks)
        )
        ramps = np.linalg.solve(masses + 1e-9 * np.eye(3), moments)
        squares = sum_by(triangles, (looks.astype(float) ** 2).sum(axis=1), count)
        errors = np.zeros(count)
        errors[judged] = (squares[judged] - (ramps * moments).sum(axis=(1, 2))) / (3 * (held[judged] - 3))
        return errors


def follow_gradients(net: Triangulation, receiver: Receiver, budget: int) -> Job[Triangulation]:
    """The triangulation with up to `budget` added faces in all. A round halves the worst triangles."""
    survey = _Survey(receiver)
    for number in range(_SURVEYS):
        areas, is_large = _sizes(net, receiver)
        wanted = np.maximum(_FIRST_SAMPLES * areas / areas.sum(), _SAMPLES).astype(int) * is_large
        yield from nth(survey.top_up(net, wanted), number, _SURVEYS)
        before = len(net.parents)
        for turn in range(_ROUNDS):
            yield (number + 1) / _SURVEYS
            (areas, is_large), errors = _sizes(net, receiver), survey.errors(net)
            coarse = np.flatnonzero((errors > _VISIBLE_ERROR**2) & is_large)
            coarse = coarse[np.argsort(-(errors * areas)[coarse], kind="stable")]
            rounds_left = (_SURVEYS - number) * _ROUNDS - turn
            room = (budget - net.added_faces) * max(1 / rounds_left, 0) * (2 if rounds_left > 1 else 1)
            net = _bisected(net, coarse, room, budget)
        if len(net.parents) == before:
            break
    return net


def _sizes(net: Triangulation, receiver: Receiver) -> tuple[Floats, Flags]:
    """(triangles,) their areas, and whether each is large enough to split."""
    sides = net.sides
    is_large = np.abs(sides).max(axis=1) > _SHORTEST * receiver.size
    areas = cross_2d(sides[:, 0], sides[:, 1]) / 2
    is_large &= areas > receiver.tolerance * np.abs(sides).max(axis=1)
    return areas, is_large & net.has_area[net.parents]


def _bisected(net: Triangulation, triangles: Ints, room: float, budget: int) -> Triangulation:
    """With the longest sides of the first of (n,) triangles halved, for about `room` more faces."""
    sides = 3 * triangles + np.abs(net.sides[triangles]).argmax(axis=1)
    while len(sides) and room >= 1:
        trial = net.copy()
        nodes = trial.split_sides(sides, np.full(len(sides), 0.5), room)
        if trial.added_faces <= budget:
            trial.make_delaunay(nodes[nodes >= 0])
            return trial
        room /= 2
    return net
