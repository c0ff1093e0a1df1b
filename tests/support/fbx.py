"""Reading an FBX with ufbx, in a process of its own, since its Python module crashes as it frees anything."""

import json
import subprocess
import sys

import pytest

_SCRIPT = """
import json, os, sys, ufbx
kept = []
def keep(value):
    kept.append(value)
    return value
def items(values):
    return keep(list(keep(values)))
nodes = items(keep(ufbx.load_file(sys.argv[1])).nodes)
groups = [items(node.children) for node in nodes if node.attrib_type == ufbx.ElementType.LOD_GROUP]
found = [[[level.name, bool(items(keep(level.mesh).skin_deformers))] for level in group] for group in groups]
print(json.dumps(found), flush=True)
os._exit(0)
"""


def lod_groups(path):
    """For each LodGroup, the name of each of its levels and whether that is skinned."""
    pytest.importorskip("ufbx")
    return json.loads(
        subprocess.run([sys.executable, "-c", _SCRIPT, path], check=True, capture_output=True).stdout
    )
