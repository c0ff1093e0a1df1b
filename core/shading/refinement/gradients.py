"""Splitting the triangles across which light is not a straight ramp: highlights, sky light and bounces."""

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, ragged, sum_by
from ...jobs import Job, nth
from ...mesh.cutting.triangulation import Triangulation
from ...vectors import complex_cross
from ...space.barycentric import spread_weights
from .receiver import Receiver

_VISIBLE_ERROR = 0.002
"""A root mean square, in the square root of light, which is near enough to how it looks."""
_VISIBLE_BLOT = 1.2e-4
"""That error times a triangle's width, over the receiver's size. A smaller triangle may be more wrong."""
_SIGNIFICANT = 3.0
"""With noise, a split must explain this many times what it would by chance (an F-test)."""
_UNEXPLAINED_SHARE = 0.15
"""Without noise, this much of the error that one split leaves is put down to detail that more would find."""
_SURVEYS, _NOISY_SURVEYS, _ROUNDS = 6, 3, 4
"""Light is measured so many times, and each time serves so many rounds of splitting."""
_FIRST_SAMPLES, _SAMPLES, _LEAST_SAMPLES = 5000, 20, 9
"""Over the whole surface at first, then in each triangle, and the fewest that a triangle is judged by."""


class _Survey:
    """All the samples so far. They belong to the parents, so they outlast splits and flips."""

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.parents, self.weights = indices(0), np.zeros((0, 3))
        self.looks, self.is_buried = np.zeros((0, 3)), np.zeros(0, bool)

    def top_up(self, net: Triangulation, wanted: Ints) -> Job[None]:
        """Measure until each triangle holds about its number of (triangles,) samples."""
        held = np.bincount(net.locate(self.parents, self.weights)[0], minlength=len(wanted))
        triangles, ranks = ragged(held, (wanted - held) * (held < 0.7 * wanted))
        if not len(triangles):
            return
        local = spread_weights(int(ranks.max()) + 1)[ranks]
        weights = np.einsum("nk,nkc->nc", local, net.weights.reshape(-1, 3, 3)[triangles])
        looks = yield from self.receiver.looks(parents := net.parents[triangles], weights)
        self.parents, self.weights = np.append(self.parents, parents), np.vstack([self.weights, weights])
        self.looks = np.vstack([self.looks, looks])
        self.is_buried = np.append(self.is_buried, self.receiver.is_buried(parents, weights))

    def gains(self, net: Triangulation, sides: Ints, is_noisy: bool) -> Floats:
        """(triangles,) how much halving each one's side, of (triangles,), would lower its mean square error."""
        seen, count = np.flatnonzero(~self.is_buried), len(net.parents)
        triangles, local = net.locate(self.parents[seen], self.weights[seen])
        each, side = indices(len(seen)), sides[triangles] % 3
        # The new vertex's hat function, beside those of the three that are there.
        basis = np.column_stack([local, 2 * np.minimum(local[each, side], local[each, (side + 1) % 3])])
        looks, held = self.looks[seen], np.bincount(triangles, minlength=count)
        judged = np.flatnonzero(held >= _LEAST_SAMPLES)
        masses, moments = (
            np.stack(
                [sum_by(triangles, factor * column[:, None], count)[judged] for column in basis.T], axis=1
            )
            for factor in (basis, looks)
        )
        masses += 1e-9 * np.eye(4)
        before, after = (
            (np.linalg.solve(masses[:, :n, :n], moments[:, :n]) * moments[:, :n]).sum(axis=(1, 2))
            for n in (3, 4)
        )
        left, held = sum_by(triangles, (looks**2).sum(axis=1), count)[judged] - after, held[judged]
        gains = np.zeros(count)
        gains[judged] = (
            after - before + left * (-_SIGNIFICANT / (held - 4) if is_noisy else _UNEXPLAINED_SHARE)
        )
        gains[judged] /= 3 * held
        return gains


def follow_gradients(
    net: Triangulation, receiver: Receiver, budget: int, is_noisy: bool
) -> Job[Triangulation]:
    """The triangulation with up to `budget` added faces in all. A round halves the worst triangles."""
    survey, surveys = _Survey(receiver), _NOISY_SURVEYS if is_noisy else _SURVEYS
    for number in range(surveys):
        areas, is_large = _sizes(net, receiver)
        is_large[np.argsort(-areas * is_large)[budget // (2 if is_noisy else 1) :]] = False
        wanted = np.maximum(_FIRST_SAMPLES * areas / areas.sum(), _SAMPLES).astype(int) * is_large
        yield from nth(survey.top_up(net, wanted), number, surveys)
        before = len(net.parents)
        for turn in range(_ROUNDS):
            yield (number + 1) / surveys
            sides = 3 * indices(len(net.parents)) + np.abs(net.sides).argmax(axis=1)
            (areas, is_large), gains = _sizes(net, receiver), survey.gains(net, sides, is_noisy)
            is_coarse = (gains > _VISIBLE_ERROR**2) & (gains * areas > (_VISIBLE_BLOT * receiver.size) ** 2)
            coarse = np.flatnonzero(is_coarse & is_large)
            rounds_left = (surveys - number) * _ROUNDS - turn
            room = (budget - net.added_faces) * min(2.5 / rounds_left, 1)
            net = _bisected(net, sides[coarse[np.argsort(-(gains * areas)[coarse])]], room, budget)
            if not len(coarse):
                break
        if len(net.parents) == before and not len(coarse):
            break
    return net


def _sizes(net: Triangulation, receiver: Receiver) -> tuple[Floats, Flags]:
    """(triangles,) their areas, and whether each is large enough to split. One in a thin band is not."""
    sides = net.sides
    areas = complex_cross(sides[:, 0], sides[:, 1]) / 2
    is_large = (areas > 2 * receiver.least_width * np.abs(sides).max(axis=1)) & net.has_area[net.parents]
    return areas, is_large & (areas > (receiver.size / 200) ** 2)


def _bisected(net: Triangulation, sides: Ints, room: float, budget: int) -> Triangulation:
    """With the first of (n,) sides halved, for about `room` more faces."""
    while len(sides) and room >= 1:
        trial = net.copy()
        nodes = trial.split_sides(sides, np.full(len(sides), 0.5), room)
        if trial.added_faces <= budget:
            trial.make_delaunay(nodes[nodes >= 0])
            return trial
        room /= 2
    return net
