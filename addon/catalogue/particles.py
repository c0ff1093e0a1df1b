"""Particles and strands."""

from ...core.settings import Settings, setting
from ...core.settings.particles import ParticleSettings, StrandSettings
from .entry import Entry

FORCES = "WIND", "VORTEX", "FORCE", "TURBULENCE", "DRAG"


class ParticleObjects(Settings):
    """The settings that name things in the scene."""

    source: str = setting(
        "",
        "What they come from, if not the active object",
        label="Emitter",
        refers_to="OBJECT",
        section="Emission",
    )
    collider: str = setting(
        "", "A mesh that they cannot pass through", refers_to="MESH", section="Collisions"
    )
    colliders: str = setting(
        "", "A collection of more such meshes", refers_to="COLLECTION", section="Collisions"
    )
    force_fields: str = setting(
        "",
        "The collection whose force fields act, if not the whole scene",
        refers_to="COLLECTION",
        section="Forces",
    )
    domain: str = setting(
        "", "An empty or a mesh whose box they die on leaving", refers_to="OBJECT", section="Forces"
    )
    velocity_grid: str = setting(
        "",
        "A .npy of shape (x, y, z, 3) that fills the domain with a stream",
        refers_to="FILE",
        section="Forces",
    )


class ParticleSystem(ParticleObjects, ParticleSettings):
    instance: str = setting(
        "",
        "The object to place at each, if not a ball",
        refers_to="OBJECT",
        when={"display": ("INSTANCES",)},
        section="Look",
    )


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


class StrandSystem(ParticleObjects, StrandSettings):
    pass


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
