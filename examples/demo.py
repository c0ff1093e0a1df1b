"""Write a picture and a .blend for each tool and each job: `python examples/demo.py FOLDER`."""

import os
import sys
from pathlib import Path

import baking
import bpy
import composing
import drawings
import job_character
import job_everything
import job_island
import job_jug
import job_level
import job_truck
import landscape
import lighting
import lightmaps
import npatch
import particles
import patches
import refining
import scatter
import shading
import simplify
import solids
import strands
import terrain
import textures
import topology
import voxels

import facetry

JOBS = job_character, job_jug, job_island, job_level, job_truck, job_everything
EXAMPLES = (
    npatch,
    simplify,
    baking,
    topology,
    solids,
    patches,
    terrain,
    composing,
    scatter,
    particles,
    strands,
    drawings,
    lighting,
    refining,
    lightmaps,
    shading,
    voxels,
    textures,
    landscape,
    *JOBS,
)


def main(folder: Path) -> None:
    facetry.register()
    folder.mkdir(parents=True, exist_ok=True)
    for example in EXAMPLES:
        stem = folder.resolve() / example.__name__
        example.make(stem.with_suffix(".png"))
        bpy.ops.wm.save_as_mainfile(filepath=str(stem.with_suffix(".blend")))
    print(f"The pictures and .blend files are in {folder}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/demo"))
    os._exit(0)  # The bpy module can crash or hang while the interpreter shuts down.
