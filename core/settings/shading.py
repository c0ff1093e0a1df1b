"""The settings of baked and rendered light."""

from . import Settings, setting
from .scene import CameraSettings

CHANNELS = "RED", "GREEN", "BLUE", "ALPHA"


_SHADOWS = "Let the whole scene cast shadows"
_OCCLUSION = "Let the scene shade the world's light too (ambient occlusion)"
_AT_VERTICES = {"target": ("VERTEX",)}


class LightSettings(Settings):
    shadows: bool = setting(True, _SHADOWS)
    occlusion: bool = setting(False, _OCCLUSION)
    specular: float = setting(0.25, "The strength of highlights", low=0, high=100, slider_high=1)
    shininess: float = setting(40.0, "How small the highlights are", low=1, high=10_000, advanced=True)
    occlusion_distance: float = setting(
        0.0,
        "Only what is this near shades the world's light. Zero is any distance",
        low=0,
        unit="DISTANCE",
        advanced=True,
    )
    samples: int = setting(
        64,
        "Directions for occlusion. A soft shadow takes up to half as many",
        low=2,
        high=4096,
        advanced=True,
    )


class BakeSettings(LightSettings):
    shadows: bool = setting(True, _SHADOWS, when={"term": ("LIGHT", "DIRECT", "SHADOW", "SPECULAR")})
    occlusion: bool = setting(True, _OCCLUSION, when={"term": ("LIGHT",)})
    bounces: int = setting(
        4,
        "How often light bounces, taking on each surface's colour. With none, emission lights nothing",
        low=0,
        high=64,
        slider_high=12,
        when={"term": ("LIGHT",), "shadows": (True,), "occlusion": (True,)},
        if_unstored=0,
    )
    auto_distance: bool = setting(
        True,
        "With no Occlusion Distance, choose one if the scene is an interior, which would otherwise be black",
        when={"term": ("OCCLUSION",)},
        if_unstored=False,
        advanced=True,
    )
    specular: float = setting(
        0.0,
        "The strength of highlights, as the camera sees them",
        low=0,
        high=100,
        slider_high=1,
        when={"term": ("LIGHT", "SPECULAR")},
    )
    term: str = setting(
        "LIGHT",
        "What to bake",
        label="Bake",
        leads=True,
        choices={
            "LIGHT": "All the light",
            "DIRECT": "The lamps' diffuse light",
            "OCCLUSION": "The share of the sky that is open",
            "SHADOW": "The share of the lamps' light that arrives",
            "SPECULAR": "The highlights",
        },
    )
    target: str = setting(
        "VERTEX",
        "What holds the light",
        label="Into",
        leads=True,
        choices={"VERTEX": "A colour attribute", "IMAGE": "A lightmap, on a UV map of its own"},
    )
    channel: str = setting(
        "RGB",
        "Where it goes",
        choices={"RGB": "The colour", **{name: f"The {name.lower()} channel alone" for name in CHANNELS}},
        when=_AT_VERTICES,
    )
    least_squares: bool = setting(
        True,
        "Fit the vertices to the light across each face by least squares, so no dark corner blackens a face",
        label="Fit to Faces",
        when=_AT_VERTICES,
    )
    refine: bool = setting(
        False,
        "Split faces where blending misses a highlight or a shadow's edge",
        label="Refine Where Needed",
        when=_AT_VERTICES,
    )
    face_budget: int = setting(
        5000,
        "The most faces that refining may add to each object",
        low=0,
        high=10**8,
        when={**_AT_VERTICES, "refine": (True,)},
    )
    base_colour: bool = setting(
        False, "Multiply by the material's colour or texture", when={"term": ("LIGHT", "DIRECT")}
    )
    attribute: str = setting("Col", "The colour attribute to write", when=_AT_VERTICES, advanced=True)
    overwrite: bool = setting(False, "Write it even if it has been painted", when=_AT_VERTICES, advanced=True)
    domain: str = setting(
        "CORNER",
        "What gets a colour",
        choices={
            "CORNER": "Each face's corner, so hard edges stay hard",
            "POINT": "Each vertex",
            "FACE": "Each face",
        },
        when=_AT_VERTICES,
        advanced=True,
    )
    precision: str = setting(
        "FLOAT",
        "How colours are stored",
        choices={"FLOAT": "As floats", "BYTE": "As sRGB bytes, always clamped"},
        advanced=True,
    )
    clamp: bool = setting(True, "Keep values within 0 to 1", when={"precision": ("FLOAT",)}, advanced=True)

    @property
    def is_clamped(self) -> bool:
        """Whether values are kept within 0 to 1."""
        return self.clamp or self.precision == "BYTE"

    @property
    def has_bounces(self) -> bool:
        """Whether surfaces light each other."""
        return self.bounces > 0 and self.term == "LIGHT" and self.shadows and self.occlusion

    @property
    def has_base_colour(self) -> bool:
        """Whether the material's colour is baked in."""
        return self.base_colour and self.term in ("LIGHT", "DIRECT")


class RenderSettings(LightSettings):
    samples: int = setting(
        32,
        "Directions for occlusion. A soft shadow takes up to half as many",
        low=2,
        high=4096,
        advanced=True,
    )
    shading: str = setting(
        "PHONG",
        "Where light is worked out",
        choices={
            "FLAT": "Once for each face",
            "GOURAUD": "At the corners, and blended",
            "PHONG": "At each pixel, with blended normals",
            "COMPARE": "All three, side by side",
        },
    )
    supersampling: int = setting(2, "Samples each way in a pixel", low=1, high=8)


class LightmapSettings(BakeSettings):
    size: int = setting(
        1024, "The lightmap's width and height", low=8, high=16384, when={"target": ("IMAGE",)}
    )


class SceneBake(LightmapSettings):
    atlas: str = setting(
        "", "Objects with the same name here share one lightmap", when={"target": ("IMAGE",)}, advanced=True
    )
    camera: str = setting(
        "", "The viewpoint for highlights, if not the scene's camera", refers_to="CAMERA", advanced=True
    )


class SceneRender(CameraSettings, RenderSettings):
    filepath: str = setting("", "A .png file to write it to as well", label="File", refers_to="FILE")
