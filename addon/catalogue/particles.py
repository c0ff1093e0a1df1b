"""Particles and strands."""

from ...core.settings.particles import ParticleSystem, StrandSystem
from .entry import Entry

FORCES = "WIND", "VORTEX", "FORCE", "TURBULENCE", "DRAG"


ADD_PARTICLES = Entry(
    "add_particles",
    "Add Particles",
    "Emit particles from the active object, or else the cursor, and bake them into the file",
    "particles.effects.AddParticles",
    ParticleSystem,
    takes="SCENE",
    makes="PARTICLES",
    icon="PARTICLES",
    aliases=("particles",),
)


GROW_STRANDS = Entry(
    "grow_strands",
    "Grow Strands",
    "Grow grass, fur or hair on the mesh, or trace a stream round it, as a hair Curves object",
    "particles.strands.GrowStrands",
    StrandSystem,
    makes="HAIR",
    icon="OUTLINER_OB_CURVES",
    aliases=("strands",),
)

CONVERT_TO_MESH = Entry(
    "convert_to_mesh",
    "Convert to Mesh",
    "Copy strands as blades, or frozen particles as crossed cards, with UVs and colours for a game engine",
    "particles.strands.ConvertToMesh",
    icon="OUTLINER_OB_MESH",
)
