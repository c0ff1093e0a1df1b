"""What an inspection looks for."""

from typing import Literal, NamedTuple


class Kind(NamedTuple):
    label: str
    domain: Literal["POINT", "EDGE", "FACE"]
    is_defect: bool
    help: str


KINDS = {
    "border_edges": Kind("Border Edges", "EDGE", False, "Edges with one face, for whatever reason"),
    "holes": Kind("Holes", "EDGE", True, "Missing faces, and the ragged gaps of a scan"),
    "seam_edges": Kind("Split Seams", "EDGE", True, "Border edges that close on welding"),
    "non_manifold_edges": Kind("Non-Manifold Edges", "EDGE", True, "Edges with more than two faces"),
    "non_manifold_vertices": Kind(
        "Non-Manifold Vertices", "POINT", True, "Vertices at which separate fans of faces touch"
    ),
    "flipped_faces": Kind(
        "Flipped Faces", "FACE", True, "Faces wound against their neighbours, or into their solid"
    ),
    "twisted_edges": Kind("One-Sided Joins", "EDGE", True, "Edges at which a surface meets its own back"),
    "degenerate_faces": Kind("Degenerate Faces", "FACE", True, "Faces with no area"),
    "degenerate_edges": Kind("Degenerate Edges", "EDGE", True, "Edges of faces that have no length"),
    "duplicate_faces": Kind(
        "Duplicate Faces", "FACE", True, "Faces that repeat another, other than as its back"
    ),
    "duplicate_vertices": Kind(
        "Duplicate Vertices", "POINT", False, "Vertices in exactly the place of another"
    ),
    "loose_edges": Kind("Loose Edges", "EDGE", True, "Edges with no face"),
    "loose_vertices": Kind("Loose Vertices", "POINT", True, "Vertices with no edge"),
    "poles": Kind(
        "Poles", "POINT", False, "Inner vertices with other than four edges among quads, or with over eight"
    ),
    "openings": Kind(
        "Openings", "EDGE", False, "Gaps that may be meant, such as windows and the ends of tubes"
    ),
    "inward_faces": Kind(
        "Inward Faces",
        "FACE",
        False,
        "Shells that face inwards and may be meant to, such as rooms and outlines",
    ),
    "intersecting_faces": Kind("Intersecting Faces", "FACE", True, "Faces that pass through each other"),
    "buried_shells": Kind("Buried Shells", "FACE", True, "Solid shells that lie wholly inside another solid"),
    "flat_shells": Kind(
        "Flat Shells", "FACE", False, "Closed shells with no volume, such as two-sided cards"
    ),
    "thin_faces": Kind(
        "Thin Faces", "FACE", True, "Faces of walls and rods that are thinner than Min Thickness"
    ),
    "missing_uvs": Kind("Missing UVs", "FACE", False, "Faces that have no area in the active UV map"),
    "overlapping_uvs": Kind("Overlapping UVs", "FACE", False, "Faces that share a part of the active UV map"),
}
