"""Time every case whose name holds one of the given words, or all of them. Linux only."""

import json
import os
import subprocess
import sys

import bounces
import bpy
import drawings
import idling
import lighting
import lightmaps
import npatch
import particles
import patches
import queries
import scatter
import simplify
import solids
import sweep
import terrain
import textures
import topology
import voxels
from harness import Case, measure

import facetry

CASES = [
    *npatch.CASES,
    *simplify.CASES,
    *topology.CASES,
    *solids.CASES,
    *queries.CASES,
    *patches.CASES,
    *terrain.CASES,
    *scatter.CASES,
    *particles.CASES,
    *drawings.CASES,
    *lighting.CASES,
    *bounces.CASES,
    *lightmaps.CASES,
    *voxels.CASES,
    *textures.CASES,
    *sweep.CASES,
    *idling.CASES,
]


def report(number: int, case: Case) -> None:
    figures = []
    for way in range(len(case.ways)):
        child = subprocess.run(
            [sys.executable, __file__, "--way", str(number), str(way)], capture_output=True, text=True
        )
        if child.returncode:
            print(f"| {case.name} | failed: {child.stderr.strip().splitlines()[-1]} |")
            return
        figures.append(json.loads(child.stderr.splitlines()[-1]))
    costs = [found["seconds"] / found["amount"] for found in figures]
    peer = min((cost for cost, way in zip(costs, case.ways, strict=True) if way.is_peer), default=None)
    for way, found, cost in zip(case.ways, figures, costs, strict=True):
        ratio = f"{peer / cost:.1f}x" if peer and not way.is_peer else ""
        share = f" ({found['peak'] / found['result']:.1f}x)" if found["result"] else ""
        memory = f"{found['peak'] / 1e6:,.0f}{share}" if found["peak"] > 5e5 else ""
        cells = (
            case.name,
            way.name,
            f"{found['amount']:,} {case.unit}",
            f"{found['seconds'] * 1e3:,.1f}",
            ratio,
            memory,
        )
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--way"]:
        facetry.register()
        print(
            json.dumps(measure(CASES[int(sys.argv[2])].ways[int(sys.argv[3])])), file=sys.stderr, flush=True
        )
    else:
        print(f"Blender {bpy.app.version_string}\n")
        print("| Job | Way | Size | ms | Against the peer | Peak MB |\n| --- | --- | --: | --: | --: | --: |")
        for number, case in enumerate(CASES):
            if not sys.argv[1:] or any(word in case.name for word in sys.argv[1:]):
                report(number, case)
        for word, study in (
            ("errors", lighting.errors),
            ("probes", bounces.errors),
            ("texels", lightmaps.errors),
            ("savings", textures.savings),
            ("distances", simplify.errors),
            ("unmoved", solids.table),
        ):
            if word in sys.argv[1:]:
                facetry.register()
                study()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can crash or hang while the interpreter shuts down.
