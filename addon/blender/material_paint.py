"""A material's nodes as a `Paint`. Only what can be followed exactly is read, and the rest is unknown."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, reduce
from typing import Any

import numpy as np
from mathutils import Euler, Matrix

from ...core.errors import InputError
from ...core.shading import Paint, Picture
from ...core.shading import expressions as ex
from ...core.shading.expressions import ONE, UNKNOWN, ZERO, Value
from ...core.shading.node_maths import BLENDS, LUMINANCE, MATHS, MEAN, combine
from ...core.shading.paints import CHANNELS, NormalMap
from .material_read import (
    OWN_COLOURS,
    OWN_UVS,
    colour_input,
    occlusion_input,
    output_node,
    read_picture,
    shader_input,
    source_of,
    uncovered,
    upstream,
)

_GLASS = "BSDF_GLASS", "BSDF_REFRACTION"
_METALS = "BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"
NOTHING = "BSDF_TRANSPARENT", "HOLDOUT", "BSDF_RAY_PORTAL"
_PLAIN_SPACES = "sRGB", "Linear Rec.709", "Non-Color"


def factors(shader: Any, channel: str) -> list[Any]:
    """The sockets and constants whose product is one channel of a shader's output socket.

    For transparency it is that of alpha. A colour that is plugged in as a shader glows.
    """
    node, inputs = shader.node, shader.node.inputs
    if shader.type != "SHADER":
        found = {"emission": [shader]}
    elif node.type == "BSDF_PRINCIPLED":
        found = {
            "colour": [inputs["Base Color"]],
            "emission": [inputs["Emission Strength"], inputs["Emission Color"], inputs["Alpha"]],
            "transparency": [inputs["Alpha"]],
            "transmission": [inputs["Transmission Weight"]],
            "roughness": [inputs["Roughness"]],
            "metallic": [inputs["Metallic"]],
        }
    elif node.type == "PRINCIPLED_VOLUME":
        glow = [inputs["Emission Strength"], inputs["Emission Color"]]
        found = {"colour": [inputs["Color"]], "emission": glow}
    elif node.type in ("EMISSION", "BACKGROUND"):
        found = {"emission": [inputs["Strength"], inputs["Color"]]}
    elif node.type in NOTHING:
        found = {"transparency": [ZERO]}
    else:
        colour = next((each for each in inputs if each.type == "RGBA"), ZERO)
        found = {"colour": [colour], "transmission": [ONE if node.type in _GLASS else ZERO]}
        if node.type in (*_GLASS, *_METALS):
            found |= {"roughness": [inputs["Roughness"]], "metallic": [ONE if node.type in _METALS else ZERO]}
    return found.get(channel, [ONE if channel in ("transparency", "roughness") else ZERO])


class PaintReader:
    """Reads each node and each image once.

    The names are of the layers that a mesh renders with, and of one that is to count as white. `stand_ins`
    are pictures to take in place of the images of those names.
    """

    def __init__(
        self,
        uv_map: str = OWN_UVS,
        colours: str = OWN_COLOURS,
        white: str | None = None,
        stand_ins: Mapping[str, Picture] | None = None,
    ) -> None:
        self._uv_map, self._colours, self._white = uv_map, colours, white
        self._picture = cache(lambda image: (stand_ins or {}).get(image.name) or read_picture(image))
        self._outputs = cache(self._read_outputs)

    def paint(self, material: Any, channels: Sequence[str] = CHANNELS) -> Paint:
        """It has all of `CHANNELS`. Asking for the tilt gives its normal map and its occlusion too."""
        if not (material := uncovered(material)):
            has_colours = self._colours not in ("", self._white)
            return Paint(ex.attribute(self._colours, (0.8, 0.8, 0.8))[0]) if has_colours else Paint()
        plain, output = material.diffuse_color[:], output_node(material)
        if not output:
            finish: Any = {"roughness": (material.roughness,), "metallic": (material.metallic,)}
            return Paint(plain, transparency=(1 - plain[3],), **finish)
        socket, names = shader_input(output), {*CHANNELS, *channels} - {"tilt"}
        found: Any = {channel: self.shader(socket, channel) for channel in names}
        if socket.name == "Volume":
            return Paint(found["colour"], emission=found["emission"], transmission=ONE)
        paint = Paint(**found, culls_backs=material.use_backface_culling)
        return self._with_relief(paint, material) if "tilt" in channels else paint

    def _with_relief(self, paint: Paint, material: Any) -> Paint:
        socket = occlusion_input(material)
        if socket and socket.is_linked and (occlusion := self._value(socket)) is not UNKNOWN:
            paint = replace(paint, occlusion=occlusion)
        socket = (colour := colour_input(material)) and colour.node.inputs.get("Normal")
        try:
            return replace(paint, normal_map=self.normal_map(socket and source_of(socket)))
        except InputError:
            return replace(paint, tilt=UNKNOWN)

    def nodes(self, material: Any) -> list[Any]:
        """Those that can bear on what it reads."""
        return upstream(shader_input(output)) if (output := output_node(material)) else []

    def keeps_crowds(self, material: Any) -> bool:
        """Whether its caller can take one paint that differs between a model's instances."""
        return False

    def depends_on_place(self, node: Any) -> bool:
        """Whether `for_baking` makes this node differ between instances."""
        return False

    def for_baking(self, stack: ExitStack, material: Any) -> Any:
        """What Cycles is to bake in place of a material, for as long as the stack lasts."""
        return material

    def shader(self, socket: Any, channel: str) -> Value:
        """One channel of what is plugged into a shader input."""
        if not (source := source_of(socket)):
            return ZERO
        node = source.node
        if node.type == "GROUP":
            return UNKNOWN
        if node.type not in ("MIX_SHADER", "ADD_SHADER"):
            product: Value = ONE
            for part in factors(source, channel):
                if not ex.is_constant(product, 0):
                    product = ex.multiply(product, part if isinstance(part, tuple) else self._value(part))
            return ex.complement(product) if channel == "transparency" else product
        sides = [self.shader(each, channel) for each in coloured_sides(node, channel)]
        if node.type == "ADD_SHADER":
            return reduce(ex.add, sides)
        return ex.mix(ex.saturate(self._value(node.inputs[0])), sides[0], sides[-1])

    def normal_map(self, source: Any) -> NormalMap | None:
        """What an output gives a Normal input. A Normal Map node with no picture gives nothing."""
        if not source or (source.node.type == "NORMAL_MAP" and not source_of(source.node.inputs["Color"])):
            return None
        node = source.node
        if node.type == "NORMAL_MAP" and node.space in ("TANGENT", "OBJECT"):
            colour, strength = (self._value(node.inputs[name]) for name in ("Color", "Strength"))
            if getattr(node, "convention", "") == "DIRECTX":
                colour = ex.transform(colour, np.array([[1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 1, 0]]))
            if UNKNOWN not in (colour, strength):
                return NormalMap(
                    colour, (node.uv_map or self._uv_map) if node.space == "TANGENT" else None, strength
                )
        raise InputError(
            f"The normals from '{node.name}' cannot be read: bake them to an image, or switch off Combine"
        )

    def _value(self, socket: Any) -> Value:
        source = socket if socket.is_output else source_of(socket)
        if not source:
            return _constant(socket)
        value = self._outputs(source.node).get(source.name, UNKNOWN)
        if socket.type == "VALUE" and source.type in ("RGBA", "VECTOR"):
            return ex.transform(value, LUMINANCE if source.type == "RGBA" else MEAN)
        return value

    def _read_outputs(self, node: Any) -> dict[str, Value]:
        """Those that can be read, by name."""
        kind, names = node.type, [socket.name for socket in node.outputs if socket.enabled]

        def inputs() -> list[Value]:
            return [self._value(socket) for socket in node.inputs if socket.enabled]

        if kind in ("RGB", "VALUE"):
            return {names[0]: _constant(node.outputs[0])}
        if kind in ("UVMAP", "TEX_COORD") and not node.from_instancer:
            return {"UV": ex.attribute(getattr(node, "uv_map", "") or self._uv_map)[0]}
        if kind == "VERTEX_COLOR":
            return dict(zip(names, self._attribute(node.layer_name or self._colours), strict=True))
        if kind == "ATTRIBUTE" and node.attribute_type == "GEOMETRY":
            vector, alpha = self._attribute(node.attribute_name)
            is_built_in = node.attribute_name in ("position", "normal", "generated", "N", "uv")
            values = vector, vector, ex.transform(vector, MEAN), alpha
            return {} if is_built_in else dict(zip(names, values, strict=True))
        if kind == "LIGHT_PATH":
            return {name: ONE if "Camera" in name else ZERO for name in names if name.startswith("Is ")}
        if kind == "TEX_IMAGE":
            return self._image(node)
        if kind == "MAPPING":
            return {"Vector": _mapped(node.vector_type, *inputs())}
        if kind == "SEPXYZ" or (kind == "SEPARATE_COLOR" and node.mode == "RGB"):
            return {name: ex.transform(inputs()[0], np.eye(4)[[axis]]) for axis, name in enumerate(names)}
        if kind == "COMBXYZ" or (kind == "COMBINE_COLOR" and node.mode == "RGB"):
            return {names[0]: ex.apply(combine, *inputs())}
        if kind == "MATH" and node.operation in MATHS:
            return {"Value": _clamped(ex.apply(MATHS[node.operation], *inputs()), node.use_clamp)}
        if kind == "VECT_MATH" and node.operation == "MULTIPLY_ADD":  # As flips a normal map's green.
            vector, scale, shift = inputs()
            if isinstance(scale, tuple) and isinstance(shift, tuple):
                matrix = np.column_stack([np.diag(np.broadcast_to(scale, 3)), np.broadcast_to(shift, 3)])
                return {"Vector": ex.transform(vector, matrix)}
        if kind in ("MIX", "MIX_RGB") and (blend := _blend(node)):
            factor, first, second = inputs()
            mixed = ex.mix(_clamped(factor, getattr(node, "clamp_factor", True)), first, blend(first, second))
            clamps = node.use_clamp if kind == "MIX_RGB" else node.clamp_result and node.data_type == "RGBA"
            return {names[0]: _clamped(mixed, clamps)}
        return {}

    def _attribute(self, name: str) -> tuple[Value, Value]:
        return (ONE, ONE) if name == self._white else ex.attribute(name)

    def _image(self, node: Any) -> dict[str, Value]:
        image, legacy = node.image, node.texture_mapping
        if (
            not image
            or image.source not in ("FILE", "GENERATED")
            or not (image.is_float or image.colorspace_settings.name in _PLAIN_SPACES)
            or node.projection != "FLAT"
            or node.interpolation not in ("Linear", "Closest")
            or (*legacy.translation, *legacy.rotation, *legacy.scale) != (0, 0, 0, 0, 0, 0, 1, 1, 1)
        ):
            return {}
        picture = self._picture(image)
        if image.alpha_mode != "NONE" and image.depth in (32, 128) and (picture.pixels[..., 3] < 1).any():
            is_plain = image.alpha_mode == "CHANNEL_PACKED" or image.colorspace_settings.is_data
            if not is_plain and (image.is_float or image.alpha_mode == "PREMUL"):
                return {}
            # Cycles leaves colours premultiplied unless their alpha is used.
            picture = replace(picture, premultiplies=not (is_plain or node.outputs["Alpha"].is_linked))
            has_alpha = True
        else:
            has_alpha = node.extension == "CLIP"
        place = self._value(node.inputs[0]) if source_of(node.inputs[0]) else ex.attribute(self._uv_map)[0]
        colour, alpha = ex.texture(
            replace(picture, extension=node.extension, is_blocky=node.interpolation == "Closest"), place
        )
        return {"Color": colour, "Alpha": alpha if has_alpha else ONE}


def coloured_sides(mixer: Any, channel: str) -> list[Any]:
    """A Mix or Add Shader's inputs. A hole has no colour, so it does not darken what it is mixed with."""
    sides = [socket for socket in mixer.inputs if socket.type == "SHADER"]
    solid = [each for each in sides if not (source_of(each) and source_of(each).node.type in NOTHING)]
    return solid if channel in ("colour", "roughness", "metallic", "tilt") and solid else sides


def _constant(socket: Any) -> Value:
    return tuple(np.atleast_1d(socket.default_value).tolist()[:3])


def _clamped(value: Value, clamps: bool) -> Value:
    return ex.saturate(value) if clamps else value


def _blend(node: Any) -> Callable[[Value, Value], Value] | None:
    return BLENDS.get(node.blend_type if getattr(node, "data_type", "RGBA") == "RGBA" else "MIX")


def _mapped(kind: str, vector: Value, *placing: Any) -> Value:
    if kind == "NORMAL" or not all(isinstance(each, tuple) for each in placing):
        return UNKNOWN
    *place, turn, scale = (np.broadcast_to(each, 3).tolist() for each in placing)
    matrix = np.array(Matrix.LocRotScale(place[0] if place else None, Euler(turn), scale))
    return ex.transform(vector, (np.linalg.pinv(matrix) if kind == "TEXTURE" else matrix)[:3])
