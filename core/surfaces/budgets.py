"""Sharing one triangle budget among the N-patches of several meshes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import offsets
from ..errors import about
from ..jobs import Job, nth, portion
from ..mesh.mesh import Mesh
from ..mesh.neighbours import Surroundings
from ..settings.surfaces import NPatchSettings
from ..space import Placement
from .control_nets import control_nets
from .npatch import check_budget, check_budget_size, patch_errors
from .patch_errors import PatchErrors
from .patch_rates import rates_for_budget
from .row_patterns import triangle_counts


@dataclass(frozen=True, eq=False)
class Claim:
    """A mesh that is to have a share."""

    name: str
    mesh: Mesh
    placement: Placement
    surroundings: Surroundings
    copies: int
    """How many objects show it. Each counts."""


def share_budget(claims: Sequence[Claim], settings: NPatchSettings, limit: float) -> Job[list[int]]:
    """The triangles for one copy of each mesh, at the one error in the world that uses up the budget."""
    check_budget(settings.triangles, sum(claim.copies * claim.mesh.triangle_count for claim in claims))
    check_budget_size(settings, limit)
    with_faces = [claim for claim in claims if claim.mesh.count("FACE")]
    if len(with_faces) < 2:
        return [max(settings.triangles // claim.copies, 1) for claim in claims]
    parts = []
    for number, claim in enumerate(with_faces):
        with about(claim.name):
            claim.mesh.check_finite()
            job = control_nets(claim.mesh, settings, claim.placement, claim.surroundings)
            nets = yield from portion(nth(job, number, len(with_faces)), 0, 0.5)
        parts.append(patch_errors(nets, settings, claim.placement))
    whole = PatchErrors.joined(parts, [claim.copies for claim in with_faces])
    rates = yield from portion(rates_for_budget(whole, settings.triangles, settings.max_segments), 0.5, 1)
    firsts = offsets(np.array([len(part.sides) for part in parts]))[:-1]
    counts = np.add.reduceat(triangle_counts(rates.take(whole.sides)), firsts)
    shares = dict(zip(with_faces, counts.tolist(), strict=True))
    return [shares.get(claim, 1) for claim in claims]
