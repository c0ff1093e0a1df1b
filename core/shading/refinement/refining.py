"""Spending a budget of faces on a mesh's light."""

from ...jobs import Job, nth, portion
from ...mesh import Attribute
from ...mesh.cutting.assembly import assembled
from ...mesh.cutting.triangulation import Triangulation
from ...mesh.layers import NORMALS, SHARP_FACE
from ..casters import SHADOW_RAYS
from ..light_meter import LightMeter
from ..sampling import Surface
from .bands import cut_bands
from .gradients import follow_gradients
from .outlines import contact_outlines, shadow_outlines
from .receiver import Receiver

_SHARE_FOR_EDGES = 0.7
"""Of the budget, the most that goes on the edges of shadows."""


def refine_job(meter: LightMeter) -> Job[Surface]:
    """The meter's surface, with up to its settings' `face_budget` more faces."""
    surface, settings, mesh = meter.surface, meter.settings, meter.surface.mesh
    receiver = Receiver(meter)
    if not (settings.face_budget and len(receiver.parents)):
        return surface
    # Flat pieces would shade as facets.
    if NORMALS not in mesh.attributes and not mesh.flagged(SHARP_FACE, "FACE").all():
        mesh = mesh.with_attributes({NORMALS: Attribute("CORNER", "FLOAT_VECTOR", surface.own_normals)})
    net = Triangulation(mesh, surface.triangles, surface.shape.positions, receiver.tolerance)

    has_shadows = settings.shadows and settings.term != "OCCLUSION"
    lamps = [light for light in meter.lights if has_shadows and light.casts_shadows and any(light.power)]
    outlines = [contact_outlines(receiver, receiver.blockers(SHADOW_RAYS))]
    for number, light in enumerate(lamps):
        job = shadow_outlines(receiver, receiver.blockers(SHADOW_RAYS, light.blockers), light)
        outlines.append((yield from portion(nth(job, number, len(lamps)), 0, 0.2)))
    net = yield from portion(
        cut_bands(net, receiver, outlines, _SHARE_FOR_EDGES * settings.face_budget), 0.2, 0.4
    )
    net = yield from portion(follow_gradients(net, receiver, settings.face_budget), 0.4, 1)
    return meter.surface_of(assembled(net)) if net.added_faces else surface
