"""Bringing what format 1 stored up to date. It changes no link, and doing it again changes nothing."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.hashing import fingerprint
from ...core.mesh.contents import Contents
from ...core.space.registration import fit_affine, rank_of
from ..blender import generated
from ..blender.attributes import read_positions
from ..blender.generated import BAKED
from ..blender.material_links import LABEL, wired_materials
from ..blender.material_read import material_inputs
from ..blender.nodes import STORE, held_by
from ..catalogue import STEPS
from .build_record import BuildRecord
from .storage import kind_of, stored

SOURCE_POINTS = "facetry_source_points"


def upgraded_record(data: Any, now: Contents) -> BuildRecord:
    """Format 1 kept one hash of what a voxel, particle, hair, line or backdrop result held."""
    record = BuildRecord.on(data)
    if record.contents.geometry or not record.topology:
        return record
    hashes = [now.geometry, "".join([now.geometry, *sorted(now.layers.values())])]
    if isinstance(data, bpy.types.Mesh):
        hashes.append(fingerprint(read_positions(data)))
    return replace(record, contents=now) if record.topology in hashes else record


def format_1_motion(data: Any, then: Contents) -> Floats | None:
    """Its landmarks were evenly spaced, and on a grid can fall in one plane though the mesh does not."""
    positions, before = read_positions(data), np.array(then.landmarks)
    motion = fit_affine(before, positions[:: max(1, len(positions) // 32)].astype(float))
    return motion if motion is not None and rank_of(before) >= rank_of(positions) else None


def upgrade(obj: Any) -> None:
    """Name and mark the object's generated data as this format does."""
    if kind_of(obj) == "MESH" and (stand_in := stored(obj).original) and SOURCE_POINTS not in obj.data:
        obj.data[SOURCE_POINTS] = [x for point in BuildRecord.on(stand_in).contents.landmarks for x in point]
    for material in wired_materials(obj):
        for node in material.node_tree.nodes:
            if node.type == "TEX_IMAGE" and node.label.startswith(LABEL) and node.name not in STEPS:
                is_baked = node.image and BAKED in node.image and "bake_texture" in stored(obj).steps
                colour = "bake_texture" if is_baked else "project_texture"
                node.name = "bake_normal_map" if node.label == f"{LABEL}Normal" else colour
    for block in material_inputs(slot.material for slot in obj.material_slots):
        is_image = isinstance(block, bpy.types.Image)
        if is_image and generated.is_generated(block) and block.get(generated.SEAL) is None:
            # Blender puts other chunks before the pixels when it packs paint, and Facetry does not.
            is_ours = block.packed_file and block.packed_file.data[37:41] == b"IDAT"
            block[generated.SEAL] = str(block.packed_file.size) if is_ours else ""
    for modifier in obj.modifiers:
        tree = getattr(modifier, "node_group", None)
        if tree and not tree.library and generated.our_keys(tree):
            store = held_by(tree, STORE)
            for block in tree, *((store, store.data) if store else ()):
                if not generated.is_generated(block):
                    generated.mark(block)
