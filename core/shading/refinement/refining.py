"""Spending a budget of faces on a mesh's light, in two stages.

Ambient light changes slowly, and its rays are few, so a fine mesh would show their pattern as blotches. It is
fitted to a mesh that is only as fine as it needs. That mesh is then cut further for the lamps' direct light.
"""

from functools import partial

import numpy as np

from ...arrays import Floats, indices, rows
from ...jobs import Job, nth, portion
from ...mesh import Attribute
from ...mesh.cutting.assembly import assembled
from ...mesh.cutting.triangulation import Triangulation
from ...mesh.layers import NORMALS, SHARP_FACE
from ..expressions import interpolate_corners
from ..light_meter import LightMeter
from ..sampling import FaceSamples, Surface, fit_least_squares, fit_weights, thinned
from .bands import cut_bands
from .gradients import follow_gradients
from .hinges import hinges_of
from .outlines import Outlines, contact_outlines, shadow_outlines
from .receiver import Receiver, ceiling

_AMBIENT_SHARE = 0.3
"""Of the budget, the most that the first stage takes if there are lamps."""
_BAND_SHARE = 0.85
"""Of a stage's budget, the most that goes on bands."""
_AMBIENT_TERMS = "LIGHT", "OCCLUSION"
_ROUGH_LINES = 16
_SAMPLES_ACROSS = 150


def refine_job(meter: LightMeter) -> Job[tuple[Surface, Floats | None]]:
    """The meter's surface with up to `face_budget` more faces, and any (corners, 3) ambient light on it."""
    settings, surface = meter.settings, meter.surface
    original = Receiver(meter, surface, partial(_rough_light, meter))
    if not (settings.face_budget and len(original.parents)):
        return surface, None
    lamps = [light for light in meter.lights if any(light.power) and settings.term != "OCCLUSION"]
    has_ambient = settings.term in _AMBIENT_TERMS

    budget = int(settings.face_budget * (_AMBIENT_SHARE if lamps else 1))
    net = _triangulation(original)
    net = yield from portion(
        cut_bands(net, original, contact_outlines(original), _BAND_SHARE * budget), 0, 0.1
    )
    if has_ambient:
        receiver = Receiver(meter, surface, lambda places: meter.ambient(surface.at(places)))
        net = yield from portion(follow_gradients(net, receiver, budget, is_noisy=True), 0.1, 0.4)
    coarse, _ = _finer(surface, net)
    ambient = (
        (yield from portion(_fitted_ambient(meter, coarse, original.size), 0.4, 0.6)) if has_ambient else None
    )
    if not lamps:
        return coarse, ambient

    def light_at(places: FaceSamples) -> Job[Floats]:
        direct = yield from meter.direct(coarse.at(places))
        return (
            direct
            if ambient is None
            else direct + interpolate_corners(ambient, places.corners, places.weights)
        )

    outlines: list[Outlines] = []
    for number, light in enumerate(lamps):
        outlines.append(
            (yield from portion(nth(shadow_outlines(original, light), number, len(lamps)), 0.6, 0.7))
        )
    receiver, budget = Receiver(meter, coarse, light_at), settings.face_budget - net.added_faces
    net = yield from portion(
        cut_bands(_triangulation(receiver), receiver, outlines, _BAND_SHARE * budget), 0.7, 0.8
    )
    net = yield from portion(follow_gradients(net, receiver, budget, is_noisy=False), 0.8, 1)
    fine, places = _finer(coarse, net)
    return fine, None if ambient is None else interpolate_corners(ambient, places.corners, places.weights)


def _triangulation(receiver: Receiver) -> Triangulation:
    surface, mesh = receiver.surface, receiver.surface.mesh
    # Flat pieces would shade as facets.
    if NORMALS not in mesh.attributes and not mesh.flagged(SHARP_FACE, "FACE").all():
        mesh = mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", surface.own_normals)})
    return Triangulation(mesh, surface.triangles, receiver.triangles.points, receiver.tolerance)


def _finer(surface: Surface, net: Triangulation) -> tuple[Surface, FaceSamples]:
    """The surface as it has been cut, and where each of its corners is on the old one."""
    mesh, corners, weights = assembled(net)
    places = FaceSamples(corners, weights.astype(np.float32), np.ones(len(corners)))
    return (surface.subdivided(mesh, places) if net.added_faces else surface), places


def _rough_light(meter: LightMeter, places: FaceSamples) -> Job[Floats]:
    """(n, 3) from only enough rays to tell one side of a wall from the other."""
    samples, term = meter.surface.at(places), meter.settings.term
    light = np.zeros((len(places.areas), 3))
    if term != "OCCLUSION":
        light += yield from portion(meter.direct(samples), 0, 0.2)
    if term in _AMBIENT_TERMS:
        light = light + np.mean(
            (yield from portion(meter.ambient_halves(samples, _ROUGH_LINES), 0.2, 1)), axis=0
        )
    return light


def _fitted_ambient(meter: LightMeter, surface: Surface, size: float) -> Job[Floats]:
    """(corners, 3) from a sample in each small triangle, and up to sixteen in a large one."""
    places = surface.face_samples(max_rate=4)
    is_buried = meter.is_buried(samples := surface.at(places))
    few, sources = thinned(places, is_buried)
    is_small = places.areas < (size / _SAMPLES_ACROSS) ** 2 / 4
    chosen, sources = np.unique(np.where(is_small, few[sources], indices(len(sources))), return_inverse=True)
    values = rows((yield from meter.ambient(samples.subset(chosen))), sources).clip(
        0, ceiling(meter.settings)
    )
    weights, groups = fit_weights(places, is_buried), surface.colour_groups()
    return (yield from fit_least_squares(places, weights, values, groups, hinges_of(surface, groups)))
