"""Terrain beside a Geometry Nodes grid with ten octaves of noise."""

from functools import partial
from tempfile import TemporaryDirectory

import bpy
from harness import Case, Way
from models import apply, command, find, load, node_tree

from facetry.addon.cli.formats import new_file
from facetry.addon.live import handlers
from facetry.core.terrain import TerrainSettings, grow_terrain


def _operator(_: object, name: str = "add_terrain", **settings: object) -> int:
    getattr(bpy.ops.facetry, name)(**settings)
    return len(bpy.context.object.data.vertices)


def _noise_tree(side: int, dimensions: str) -> bpy.types.NodeTree:
    new_file()
    bpy.ops.object.add(type="MESH")
    tree = node_tree("GeometryNodeMeshGrid", "GeometryNodeSetPosition")
    grid, move = tree.nodes["Grid"], tree.nodes["Set Position"]
    noise, lift = tree.nodes.new("ShaderNodeTexNoise"), tree.nodes.new("ShaderNodeCombineXYZ")
    grid.inputs["Vertices X"].default_value = grid.inputs["Vertices Y"].default_value = side
    noise.noise_dimensions, noise.inputs["Detail"].default_value = dimensions, 9
    tree.links.new(noise.outputs[0], lift.inputs["Z"])
    tree.links.new(lift.outputs[0], move.inputs["Offset"])
    return tree


def _nodes(tree: bpy.types.NodeTree) -> int:
    apply(bpy.context.object, "NODES", node_group=tree)
    return len(bpy.context.object.data.vertices)


def _finished(_: object) -> int:
    bpy.ops.facetry.add_terrain(levels=10, size=4000)
    return _operator(_, "add_water")


def _case(levels: int, erosion: float) -> Case:
    settings = {"levels": levels, "erosion": erosion}
    ways = [
        Way("operator", new_file, partial(_operator, **settings)),
        Way(
            "core", lambda: None, lambda _: len(grow_terrain(TerrainSettings(**settings)).to_mesh().positions)
        ),
        *(
            Way(f"nodes, {kind} noise", partial(_noise_tree, 2**levels + 1, kind), _nodes, is_peer=True)
            for kind in ("3D", "2D")
        ),
    ]
    return Case(f"terrain: {2**levels + 1} a side, {'eroded' if erosion else 'uneroded'}", ways, "points")


def _heightmap(_: None, name: str, levels: int, erosion: float) -> int:
    with TemporaryDirectory() as folder:
        command("terrain", f"{folder}/{name}", "--levels", levels, "--erosion", erosion)
    return (2**levels + 1) ** 2


def _composed(guide: str) -> bpy.types.Object:
    """4 km of mountains with a stamped peak, a road and water. Returns the guide with this name."""
    new_file()
    bpy.ops.facetry.add_terrain(levels=10, size=4000)
    bpy.ops.mesh.primitive_cone_add(radius1=500, depth=600, location=(-300, 600, 400))
    bpy.context.object.name = "stamp"
    bpy.ops.facetry.stamp_terrain()
    bpy.ops.curve.primitive_bezier_curve_add(radius=1900, location=(0, -700, 0))
    bpy.context.object.name = "road"
    bpy.ops.facetry.carve_path()
    bpy.ops.facetry.add_water()
    _settle()
    return bpy.data.objects[guide]


def _settle() -> None:
    while handlers.tick() is not None:
        pass


def _move(guide: bpy.types.Object, refines: bool) -> int:
    """Live's timer is called until it rests, which it first does once the preview is shown."""
    guide.location.x += 50
    while handlers.tick() == 0:
        pass
    if refines:
        _settle()
    return len(bpy.data.objects["Mountains"].data.vertices)


def _geotiff() -> TemporaryDirectory:
    """A folder with the .hgt as elevation services hand it out: in compressed tiles."""
    from rasterio.shutil import copy

    new_file()
    folder = TemporaryDirectory()
    copy(find("N44W072.hgt"), f"{folder.name}/a.tif", driver="COG", compress="deflate")
    return folder


def _land_to_export() -> None:
    new_file()
    _operator(None, levels=10, erosion=0)


def _export(_: None, name: str, **settings: object) -> int:
    with TemporaryDirectory() as folder:
        return _operator(None, "export_heightmap", filepath=f"{folder}/{name}", **settings)


CASES = [
    *(_case(levels, erosion) for levels, erosion in ((7, 0), (10, 0), (12, 0), (10, 0.5))),
    Case(
        "terrain: moving a guide, 1025 a side",
        [
            Way(f"{guide}, {stage}", partial(_composed, guide), partial(_move, refines=stage == "refined"))
            for guide in ("stamp", "road")
            for stage in ("previewed", "refined")
        ],
        "points",
    ),
    Case(
        "terrain: 1025 a side, with erosion, water and material",
        [
            Way("operators", new_file, _finished),
            Way("nodes, 2D noise", partial(_noise_tree, 1025, "2D"), _nodes, is_peer=True),
        ],
        "points",
    ),
    Case(
        "terrain: other sources",
        [
            Way(
                "sketch, 5 levels",
                partial(load, "spot_control_mesh.obj"),
                partial(_operator, name="terrain_from_mesh"),
            ),
            Way(
                "import .hgt",
                new_file,
                lambda _: _operator(_, "import_heightmap", filepath=str(find("N44W072.hgt"))),
            ),
        ],
        "points",
    ),
    Case(
        "terrain: files",
        [
            Way(
                "import GeoTIFF",
                _geotiff,
                lambda folder: _operator(None, "import_heightmap", filepath=f"{folder.name}/a.tif"),
            ),
            Way("export .raw", _land_to_export, partial(_export, name="a.raw")),
            Way(
                "export .raw, splat and colour",
                _land_to_export,
                partial(_export, name="a.raw", splat_map=True, colour_map=True),
            ),
        ],
        "points",
    ),
    Case(
        "terrain: command line",
        [
            Way(
                f"{name}, {'eroded' if erosion else 'uneroded'}",
                lambda: None,
                partial(_heightmap, name=name, levels=levels, erosion=erosion),
            )
            for name, levels, erosion in (
                ("a.raw", 13, 0),
                ("a.png", 13, 0),
                ("a.exr", 13, 0),
                ("a.raw", 12, 0.5),
            )
        ],
        "points",
    ),
]
