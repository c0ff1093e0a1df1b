"""How much light a material's volume takes out of a ray. Cycles measures what cannot be read."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from mathutils import Matrix

from ...core.scene import Model
from ...core.shading import expressions as ex
from ...core.shading.casters import ShadowPaint
from ...core.shading.cloud import CLOUD_SIDE, Cloud, cloud_slices
from ...core.shading.expressions import UNKNOWN, ZERO, Value
from . import cycles
from .material_bake import imitate
from .material_read import output_node, source_of
from .nodes import Graph, Socket
from .objects import lookup
from .rewiring import light_path, rewired

_VOLUMES = "VOLUME_SCATTER", "VOLUME_ABSORPTION", "PRINCIPLED_VOLUME", "VOLUME_COEFFICIENTS"


def read_extinction(socket: Any, read: Callable[[Any], Value]) -> Value:
    """Of what is plugged into a volume input: absorption and scattering together."""
    if not (source := source_of(socket)):
        return ZERO
    node, kind = source.node, source.node.type

    def value(name: str) -> Value:
        return read(node.inputs[name])

    if kind in ("MIX_SHADER", "ADD_SHADER"):
        sides = [read_extinction(each, read) for each in node.inputs if each.type == "SHADER"]
        return ex.add(*sides) if kind == "ADD_SHADER" else ex.mix(ex.saturate(read(node.inputs[0])), *sides)
    if kind == "VOLUME_COEFFICIENTS":
        return ex.add(value("Absorption Coefficients"), value("Scatter Coefficients"))
    if kind == "PRINCIPLED_VOLUME":
        share = ex.apply(
            lambda a, b: a + (1 - a).clip(0) * (1 - np.sqrt(b)).clip(0),
            value("Color"),
            value("Absorption Color"),
        )
    elif kind in _VOLUMES:
        share = value("Color") if kind == "VOLUME_SCATTER" else ex.complement(value("Color"))
    else:
        return UNKNOWN if kind == "GROUP" else ZERO
    return ex.multiply(share, value("Density"))


def is_smoke_domain(obj: Any) -> bool:
    """Its mesh is only the box round a simulation, and does not say where the smoke is."""
    domains = (getattr(each, "domain_settings", None) for each in getattr(obj, "modifiers", ()))
    return any(domain and domain.domain_type == "GAS" for domain in domains)


def with_measured_volume(paint: ShadowPaint, material: Any, model: Model) -> ShadowPaint:
    """Cycles bakes the extinction as a glow, on slices through the box of the model's first instance."""
    points = model.mesh.positions.astype(float)
    low, high = points.min(axis=0, initial=np.inf), points.max(axis=0, initial=-np.inf)
    if not (high > low).all():
        return replace(paint, extinction=ZERO)
    with ExitStack() as stack:
        glowing = rewired(stack, material, _as_glow)
        output, links = output_node(glowing), glowing.node_tree.links
        output.target, glowing.cycles.emission_sampling = "CYCLES", "NONE"
        links.new(source_of(output.inputs["Volume"]), output.inputs["Surface"])
        links.remove(output.inputs["Volume"].links[0])
        obj = cycles.squares_subject(stack, cloud_slices(low, high))
        obj.data.materials[0], obj.matrix_world = glowing, Matrix(model.matrices[0].tolist())
        imitate(obj, model.names[0])
        own: Any = getattr(lookup(model.names[0]), "data", None)
        obj.data.use_auto_texspace = False
        obj.data.texspace_location, obj.data.texspace_size = (
            ((low + high) / 2, (high - low) / 2)
            if getattr(own, "use_auto_texspace", True)
            else (own.texspace_location, own.texspace_size)
        )
        grid = cycles.bake_tiles(obj, CLOUD_SIDE, "EMIT").clip(0)
    densest = grid.max(axis=(0, 1, 2))
    is_even = np.allclose(grid, densest, rtol=1e-3)
    return replace(
        paint, extinction=tuple(densest.tolist()), cloud=None if is_even else Cloud(low, high, grid)
    )


def _as_glow(graph: Graph, node: Any) -> dict[str, Socket | float]:
    """An Emission in the place of each shader, which gives off what `read_extinction` would read."""

    def value(name: str) -> Socket:
        return (
            source_of(node.inputs[name]) or np.ravel(node.inputs[name].default_value)[:3].squeeze().tolist()
        )

    def complement(colour: Socket) -> Socket:
        return graph.vector("MAXIMUM", graph.vector("SUBTRACT", (1, 1, 1), colour), (0, 0, 0))

    if node.type == "EMISSION":
        return {"Emission": graph("Emission", Strength=0)}
    if node.type not in _VOLUMES:
        return {**light_path(node, "Shadow")}
    if node.type == "VOLUME_COEFFICIENTS":
        both = graph.vector("ADD", value("Absorption Coefficients"), value("Scatter Coefficients"))
        return {"Volume": graph("Emission", both)}
    share = graph.vector("MAXIMUM", value("Color"), (0, 0, 0))
    if node.type == "PRINCIPLED_VOLUME":
        roots = graph("Gamma", graph.vector("MAXIMUM", value("Absorption Color"), (0, 0, 0)), 0.5)
        share = graph.vector("MULTIPLY_ADD", complement(share), complement(roots), share)
    elif node.type == "VOLUME_ABSORPTION":
        share = complement(share)
    return {"Volume": graph("Emission", share, value("Density"))}
