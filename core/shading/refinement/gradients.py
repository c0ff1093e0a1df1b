"""Splitting the triangles across which light is not a straight ramp: highlights, sky light and bounces.

A triangle's samples are fitted twice, by a linear function and by a quadratic. What the second explains
and the first does not is curvature, which smaller triangles would show.
"""

import numpy as np

from ...arrays import Flags, Floats, Ints, indices, ragged, sum_by
from ...jobs import Job, nth
from ...mesh.cutting.triangulation import CUT, Triangulation
from ...space.barycentric import spread_weights
from ...vectors import complex_cross
from .receiver import Receiver

_VISIBLE_ERROR = 0.004
"""A root mean square, in the square root of light, which is near enough to how it looks."""
_VISIBLE_BLOT = 2.5e-4
"""That error times a triangle's width, over the receiver's size. A smaller triangle may be more wrong."""
_SIGNIFICANT = 2.5
"""With noise, curvature must explain this many times what it would by chance (an F-test)."""
_UNEXPLAINED_SHARE = 0.15
"""Without noise, this much of the error that curvature leaves is put down to detail that splits find."""
_SURVEYS, _ROUNDS = 4, 12
"""Light is measured so many times, and each time serves up to so many rounds of splitting."""
_SAMPLES_ACROSS, _MOST_EVEN_SAMPLES = 120, 16_000
_SAMPLES, _LEAST_SAMPLES = 24, 10
"""What a triangle is topped up to, and the fewest that it is judged by."""
_NARROWEST, _NARROWEST_BAND = 1 / 400, 1 / 80
"""As fractions of the receiver's size. Nothing narrower is split."""
_PROPAGATIONS, _MUCH_LONGER = 3, 1.5


def follow_gradients(
    net: Triangulation, receiver: Receiver, budget: int, is_noisy: bool
) -> Job[Triangulation]:
    """The triangulation with up to `budget` added faces in all. A round halves the worst triangles.

    Noisy light takes many rays a sample, so it is surveyed only once, and evenly.
    """
    survey, surveys = _Survey(receiver), 1 if is_noisy else _SURVEYS
    for number in range(surveys):
        areas, is_large = _sizes(net, receiver)
        is_large[np.argsort(-areas * is_large)[max(budget - net.added_faces, 0) // 2 :]] = False
        density = min((_SAMPLES_ACROSS / receiver.size) ** 2, _MOST_EVEN_SAMPLES / areas.sum())
        wanted = np.maximum(density * areas, 0 if is_noisy else _SAMPLES).astype(int)
        wanted *= is_large & (wanted >= _LEAST_SAMPLES)
        yield from nth(survey.top_up(net, wanted), number, surveys)

        # Early surveys leave some of the budget for what later ones find.
        before, allowed = net, budget - (budget - net.added_faces) * (number + 1 < surveys) // 3
        for _ in range(_ROUNDS):
            yield (number + 1) / surveys
            (areas, is_large), gains = _sizes(net, receiver), survey.gains(net, is_noisy)
            is_coarse = (gains > _VISIBLE_ERROR**2) & (gains * areas > (_VISIBLE_BLOT * receiver.size) ** 2)
            coarse = np.flatnonzero(is_coarse & is_large)
            if not len(coarse):
                break
            coarse = coarse[np.argsort(-(gains * areas)[coarse])]
            net = _bisected(
                net, _sides_to_split(net, coarse, is_large), (allowed - net.added_faces) / 3, budget
            )
        if net is before:
            break
    return net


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

    def gains(self, net: Triangulation, is_noisy: bool) -> Floats:
        """(triangles,) about how much splitting each would lower its mean square error."""
        seen, gains = np.flatnonzero(~self.is_buried), np.zeros(len(net.parents))
        triangles, local = net.locate(self.parents[seen], self.weights[seen])
        held = np.bincount(triangles, minlength=len(gains))
        judged = np.flatnonzero(held >= _LEAST_SAMPLES)
        if not len(judged):
            return gains

        # Each triangle's sums of products, of the six basis functions and the three channels.
        columns = np.vstack([local.T, local.T * np.roll(local.T, 1, axis=0), self.looks[seen].T])
        sums = np.zeros((len(judged), 9, 9))
        for i, j in zip(*np.triu_indices(9), strict=True):
            sums[:, i, j] = sums[:, j, i] = sum_by(triangles, columns[i] * columns[j], len(gains))[judged]
        linear, quadratic = (
            (np.linalg.solve(sums[:, :n, :n] + 1e-9 * np.eye(n), sums[:, :n, 6:]) * sums[:, :n, 6:]).sum(
                (1, 2)
            )
            for n in (3, 6)
        )
        left, held = np.einsum("tcc->t", sums[:, 6:, 6:]) - quadratic, held[judged]
        share = -3 * _SIGNIFICANT / (held - 6) if is_noisy else _UNEXPLAINED_SHARE
        gains[judged] = (quadratic - linear + share * left) / (3 * held)
        return gains


def _sizes(net: Triangulation, receiver: Receiver) -> tuple[Floats, Flags]:
    """(triangles,) their areas, and whether each is large enough to split. Splits fray a thin band."""
    sides = net.sides
    areas = complex_cross(sides[:, 0], sides[:, 1]) / 2
    narrowest = receiver.size * np.where(
        (net.lines == CUT).reshape(-1, 3).any(axis=1), _NARROWEST_BAND, _NARROWEST
    )
    return areas, (2 * areas > narrowest * np.abs(sides).max(axis=1)) & net.has_area[net.parents]


def _sides_to_split(net: Triangulation, triangles: Ints, is_large: Flags) -> Ints:
    """(n,) the longest side of each of (n,) triangles, or one further on that has to be split first.

    Halving a neighbour's short side would leave slivers, so its longest goes first (Rivara 1997).
    """
    lengths = np.abs(net.sides)
    longest, lengths = 3 * indices(len(lengths)) + lengths.argmax(axis=1), lengths.ravel()
    sides = longest[triangles]
    for _ in range(_PROPAGATIONS):
        found, requests = net.along(sides)
        moves = is_large[found // 3] & (lengths[longest[found // 3]] > _MUCH_LONGER * lengths[found])
        sides[requests[moves]] = longest[found[moves] // 3]
    return sides


def _bisected(net: Triangulation, sides: Ints, room: float, budget: int) -> Triangulation:
    """With the first of (n,) sides halved, for about `room` more faces."""
    while room >= 1:
        trial = net.copy()
        nodes = trial.split_sides(sides, np.full(len(sides), 0.5), room)
        if trial.added_faces <= budget:
            trial.make_delaunay(nodes[nodes >= 0])
            return trial
        room /= 2
    return net
