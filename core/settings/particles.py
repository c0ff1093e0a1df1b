"""The settings of particles and strands."""

from typing import Any

from ..errors import SettingError
from . import Settings, setting

Colour = tuple[float, ...]
_FRAMES: dict[str, Any] = {"low": -1_000_000, "high": 1_000_000}
_SHARE: dict[str, Any] = {"low": 0, "high": 1, "unit": "FACTOR"}
_AMOUNT: dict[str, Any] = {"low": 0, "high": 1e9}
_LENGTH: dict[str, Any] = {**_AMOUNT, "unit": "DISTANCE"}
_COLOUR: dict[str, Any] = {"low": 0, "unit": "COLOUR", "section": "Look"}
_THROWN = {"motion": ("THROWN",)}
_SPAWNS: dict[str, Any] = {"when": {"spawn": ("TRAIL", "HIT", "DEATH")}, "section": "Offspring"}
_FUR = {"preset": ("GRASS", "FUR", "HAIR")}
_GRASS = {"preset": ("GRASS",)}
_COAT: dict[str, Any] = {"when": {"preset": ("FUR", "HAIR")}, "section": "Grooming"}
_OWN_COLOUR: dict[str, Any] = {**_COLOUR, "when": {"match_surface": (False,)}}


def _seed() -> int:
    return setting(0, "Each number gives other random choices", low=0, high=2**31 - 1, section="Emission")


def _density(**details: Any) -> str:
    return setting("", "A vertex group or attribute that says where to start", section="Emission", **details)


def _density_range(**details: Any) -> tuple[float, ...]:
    text = "The values of Density that mean none and most. Put the higher first to avoid high values"
    return setting((0.0, 1.0), text, section="Emission", **details)


def _wind() -> tuple[float, ...]:
    return setting((0.0, 0.0, 0.0), "A steady push, or the stream's velocity", unit="XYZ", section="Forces")


class ParticleSettings(Settings):
    preset_fills = True

    preset: str = setting(
        "FOUNTAIN",
        "The kind of effect, which sets everything else",
        choices={
            "FOUNTAIN": "A jet of water",
            "FIRE": "Glowing flames",
            "SMOKE": "A rising plume, as a volume",
            "CLOUD": "A cloud in the emitter's shape, as a volume",
            "SPARKS": "Hot grit that leaves trails",
            "SNOW": "Drifting flakes that settle",
            "FLOW": "Tracers in a stream round the object, coloured by speed",
            "WATERFALL": "A spring at the cursor, which runs down the active mesh",
        },
    )
    count: int = setting(20_000, "How many are emitted in all", low=1, high=10**8, slider_high=10**6)
    frame_start: int = setting(1, "When the first is emitted", **_FRAMES)
    frame_end: int = setting(250, "When the last is emitted", **_FRAMES)
    lifetime: float = setting(36.0, "The most frames that one lives", low=0.1, high=100_000)
    speed: float = setting(7.0, "How fast they start", when=_THROWN, **_AMOUNT)
    size: float = setting(0.03, "A particle's diameter", **_LENGTH)
    turbulence: float = setting(0.0, "The strength of swirls that neither gather nor thin them", **_AMOUNT)
    freeze: bool = setting(False, "Run to a steady state, and keep only that moment")

    emit_from: str = setting(
        "SURFACE",
        "Where they start",
        choices={
            "POINT": "The emitter's origin",
            "SURFACE": "Its faces, by area",
            "VOLUME": "Its inside",
            "UPSTREAM": "Where the stream enters the domain. The emitter is an obstacle",
        },
        section="Emission",
    )
    density: str = _density(when={"emit_from": ("SURFACE",)}, refers_to="VERTEX_GROUP")
    density_range: tuple[float, ...] = _density_range(when={"emit_from": ("SURFACE",)})
    scatter: float = setting(0.0, "How far from there they may start", section="Emission", **_LENGTH)
    aim: str = setting(
        "UP",
        "The way that they start",
        choices={
            "UP": "Along the scene's Z",
            "AXIS": "Along the emitter's Z",
            "NORMAL": "Out of the surface",
        },
        when=_THROWN,
        section="Emission",
    )
    spread: float = setting(
        0.16,
        "How far they stray from that",
        low=0,
        high=3.1416,
        unit="ANGLE",
        when=_THROWN,
        section="Emission",
    )
    inherit: float = setting(
        0.0, "How much of the emitter's velocity they take", when=_THROWN, section="Emission", **_SHARE
    )
    variation: float = setting(
        0.2, "How much lower speed, size, brightness and lifetime may be", section="Emission", **_SHARE
    )
    seed: int = _seed()

    motion: str = setting(
        "THROWN",
        "How forces act",
        choices={"THROWN": "They accelerate the particles", "CARRIED": "They are the particles' velocity"},
        section="Forces",
    )
    gravity: float = setting(1.0, "A factor on the scene's gravity", when=_THROWN, section="Forces")
    drag: float = setting(0.0, "The rate at which speed is lost", when=_THROWN, section="Forces", **_AMOUNT)
    wind: tuple[float, ...] = _wind()
    eddy_size: float = setting(1.5, "The width of the largest swirls", section="Forces", **_LENGTH)

    on_hit: str = setting(
        "BOUNCE",
        "What a particle does at a collider",
        choices={"BOUNCE": "Bounce, slide and settle", "STICK": "Stay there", "DIE": "Vanish"},
        section="Collisions",
    )
    bounce: float = setting(
        0.3,
        "The share of speed that comes back",
        when={"on_hit": ("BOUNCE",)},
        section="Collisions",
        **_SHARE,
    )
    friction: float = setting(
        0.3, "How hard a surface grips", low=0, high=10, when={"on_hit": ("BOUNCE",)}, section="Collisions"
    )

    spawn: str = setting(
        "NONE",
        "When particles leave others behind",
        choices={
            "NONE": "Never",
            "TRAIL": "All their lives, as a rocket leaves sparks",
            "HIT": "At their first collision, as a splash leaves spray",
            "DEATH": "As they die, like fireworks",
        },
        section="Offspring",
    )
    spawn_count: int = setting(6, "How many each one leaves", low=1, high=10_000, **_SPAWNS)
    spawn_lifetime: float = setting(10.0, "The most frames that those live", low=0.1, high=100_000, **_SPAWNS)
    spawn_speed: float = setting(1.5, "How fast they fly apart", **_AMOUNT, **_SPAWNS)
    spawn_size: float = setting(0.5, "Their size, beside their parents'", low=0, high=100, **_SPAWNS)

    display: str = setting(
        "POINTS",
        "What the particles evaluate to",
        choices={
            "POINTS": "A point cloud",
            "INSTANCES": "Instances, with their Z along their velocity",
            "VOLUME": "One volume of fog",
        },
        section="Look",
    )
    size_ramp: tuple[float, ...] = setting(
        (1.0, 1.0, 0.6), "Factors on the size at birth, in mid-life and at death", low=0, section="Look"
    )
    colour_by: str = setting(
        "AGE",
        "What the three colours follow",
        choices={"AGE": "From birth to death", "SPEED": "From the slowest to the fastest"},
        section="Look",
    )
    first_colour: Colour = setting((0.75, 0.88, 1.0, 1.0), "The colour at birth", **_COLOUR)
    middle_colour: Colour = setting((0.3, 0.58, 0.95, 1.0), "The colour in mid-life", **_COLOUR)
    last_colour: Colour = setting((0.12, 0.36, 0.8, 1.0), "The colour at death", **_COLOUR)
    brightness: float = setting(0.0, "How strongly they glow", section="Look", **_AMOUNT)

    store_every: int = setting(
        1, "Keep one frame in this many, for a smaller bake", low=1, high=100, advanced=True
    )
    substeps: int = setting(1, "Steps a frame, for tight swirls", low=1, high=100, advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame_end < self.frame_start:
            raise SettingError(
                f"Frame End ({self.frame_end}) is before Frame Start ({self.frame_start}): swap them"
            )

    @property
    def brood(self) -> int:
        """How many offspring each particle may have."""
        return self.spawn_count * (self.spawn != "NONE")

    @property
    def longest_line(self) -> float:
        """Frames from a birth to the death of the last offspring."""
        return self.lifetime + self.spawn_lifetime * bool(self.brood)

    @property
    def frozen_frame(self) -> float:
        """When deaths first balance births. If emission stops before that, half a life after it stops."""
        return min(
            self.frame_start + self.longest_line, max(self.frame_end, self.frame_start + self.lifetime / 2)
        )

    @property
    def last_frame(self) -> float:
        """By when the simulation is over."""
        return self.frozen_frame if self.freeze else self.frame_end + self.longest_line

    @property
    def colours(self) -> tuple[Colour, ...]:
        return self.first_colour, self.middle_colour, self.last_colour


class StrandSettings(Settings):
    preset_fills = True

    preset: str = setting(
        "GRASS",
        "The kind of strand, which sets everything else",
        choices={
            "GRASS": "Flat blades that grow up, bend over and sway",
            "FUR": "A short coat that lies along the body, in its colours",
            "HAIR": "Long locks that fall over the surface",
            "STREAMLINES": "The paths of a stream round the object, coloured by speed",
        },
    )
    count: int = setting(20_000, "How many strands", low=1, high=10**8, slider_high=10**6)
    length: float = setting(0.25, "The length of the longest", when=_FUR, **_LENGTH)
    width: float = setting(0.008, "The width at the root", **_LENGTH)
    taper: float = setting(0.95, "How much of the width is gone at the tip", **_SHARE)
    clumping: float = setting(0.2, "How closely the tips gather into tufts", when=_FUR, **_SHARE)
    droop: float = setting(0.7, "How far they bend under their weight", low=0, high=50, when=_FUR)
    turbulence: float = setting(0.35, "How far swirls bend them", low=0, high=50)

    density: str = _density(when=_FUR, refers_to="VERTEX_GROUP")
    density_range: tuple[float, ...] = _density_range(when=_FUR)
    length_group: str = setting(
        "",
        "A vertex group or attribute that scales Length",
        refers_to="VERTEX_GROUP",
        when=_FUR,
        section="Emission",
    )
    near_camera: bool = setting(
        False,
        "Spend the count near the camera, and widen distant blades. Wide ground starts with it on",
        when=_GRASS,
        section="Emission",
    )
    aim: str = setting(
        "UP",
        "The way that they start",
        choices={"UP": "Along the scene's Z", "NORMAL": "Out of the surface"},
        when=_FUR,
        section="Emission",
    )
    spread: float = setting(
        0.5, "How far they stray from that", low=0, high=1.5708, unit="ANGLE", when=_FUR, section="Emission"
    )
    variation: float = setting(0.5, "How much shorter and darker they may be", section="Emission", **_SHARE)
    seed: int = _seed()

    comb: float = setting(0.0, "From standing on end at 0, to lying flat at 1", **_COAT, **_SHARE)
    comb_direction: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0),
        "The way that they lie. Zero is from head to tail, and downwards",
        unit="XYZ",
        zero_is_automatic=True,
        **_COAT,
    )
    fit_features: float = setting(
        0.0,
        "How much shorter they are on the face, and on thin parts such as ears and legs",
        **_COAT,
        **_SHARE,
    )

    wind: tuple[float, ...] = _wind()
    sway: float = setting(
        1.0,
        "How far the scene's Wind force fields move the blades",
        low=0,
        high=100,
        when=_GRASS,
        section="Forces",
    )
    drape: bool = setting(
        False, "Keep them out of the surface that they grow on", when=_FUR, section="Forces"
    )

    clump_size: float = setting(0.1, "The width of a tuft", when=_FUR, section="Look", **_LENGTH)
    segments: int = setting(
        4, "Pieces to a strand, or to the domain's length", low=1, high=1000, section="Look"
    )
    match_surface: bool = setting(
        False,
        "Take the colour of the surface at each root. Fur, and grass on a terrain, start with it on",
        when=_FUR,
        section="Look",
    )
    first_colour: Colour = setting(
        (0.02, 0.06, 0.008, 1.0), "The colour at the root, or if slow", **_OWN_COLOUR
    )
    middle_colour: Colour = setting((0.1, 0.24, 0.025, 1.0), "The colour half way", **_OWN_COLOUR)
    last_colour: Colour = setting((0.3, 0.42, 0.07, 1.0), "The colour at the tip, or if fast", **_OWN_COLOUR)

    @property
    def is_grass(self) -> bool:
        return self.preset == "GRASS"

    @property
    def colours(self) -> tuple[Colour, ...]:
        return self.first_colour, self.middle_colour, self.last_colour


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


class StrandSystem(ParticleObjects, StrandSettings):
    camera: str = setting(
        "",
        "The one to go by, if not the scene's",
        refers_to="CAMERA",
        when={**_GRASS, "near_camera": (True,)},
        section="Emission",
    )
