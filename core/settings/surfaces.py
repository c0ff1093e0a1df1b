"""The settings of N-patches and of patch surfaces."""

import math
from dataclasses import replace
from math import tau
from typing import Any

from . import Settings, setting

MOST_SEGMENTS = 64


class DetailSettings(Settings):
    """The settings of every tool that tessellates a surface."""

    detail: str = setting(
        "UNIFORM",
        "How to choose the number of segments on each edge",
        choices={
            "UNIFORM": "The same number everywhere, so that quads stay quads",
            "TOLERANCE": "As few as keep the mesh close to the true surface",
            "CAMERA": "By size on the camera's screen, so that far parts stay coarse",
        },
    )
    segments: int = setting(
        4,
        "Segments on each edge: a face becomes this number squared",
        low=1,
        high=MOST_SEGMENTS,
        slider_high=16,
        when={"detail": ("UNIFORM",)},
    )
    tolerance: float = setting(
        0.0,
        "Greatest distance from the true surface, in the scene. Zero takes 1/2000 of the object's size",
        low=0.0,
        slider_high=0.1,
        unit="DISTANCE",
        when={"detail": ("TOLERANCE",)},
        zero_is_automatic=True,
    )
    edge_pixels: float = setting(
        12.0,
        "Longest that a segment may look in the rendered picture",
        label="Edge Length",
        low=0.5,
        slider_high=100.0,
        unit="PIXELS",
        when={"detail": ("CAMERA",)},
    )
    camera: str = setting(
        "",
        "The camera to measure from, if not the scene's own",
        refers_to="CAMERA",
        when={"detail": ("CAMERA",)},
    )
    max_segments: int = setting(
        MOST_SEGMENTS,
        "Most segments that any edge may get",
        low=1,
        high=MOST_SEGMENTS,
        when={"detail": ("TOLERANCE", "CAMERA")},
    )

    @property
    def remedy(self) -> str:
        """How to get fewer faces."""
        if self.detail in ("UNIFORM", "AUTO"):
            return "lower Segments"
        if self.detail == "BUDGET":
            return "lower Triangles"
        return f"raise {'Edge Length' if self.detail == 'CAMERA' else 'Tolerance'} or lower Max Segments"


def _also_for(name: str, detail: str) -> Any:
    """One of `DetailSettings`, in effect for one more kind of detail."""
    (shared,) = (described for described in DetailSettings.describe() if described.name == name)
    return setting(**vars(replace(shared, when={"detail": (*shared.when["detail"], detail)})))


class NPatchSettings(DetailSettings):
    implied = {"triangles": ("detail", "BUDGET"), "segments": ("detail", "UNIFORM")}  # noqa: RUF012

    detail: str = setting(
        "AUTO",
        "How to choose the number of segments on each edge",
        choices={
            **DetailSettings.describe()[0].choices,
            "BUDGET": "As many as a number of triangles allows, where the surface curves most",
            "AUTO": "Up to Segments, as Tolerance needs them, or Uniform if that would not halve the faces",
        },
        leads=True,
    )
    segments: int = _also_for("segments", "AUTO")
    tolerance: float = _also_for("tolerance", "AUTO")
    max_segments: int = _also_for("max_segments", "BUDGET")
    triangles: int = setting(
        10_000,
        "Most triangles in the result, where a quad counts as two. The selected objects share them",
        low=1,
        high=1_000_000_000,
        slider_high=200_000,
        when={"detail": ("BUDGET",)},
        leads=True,
    )
    strength: float = setting(
        1.0, "How far the faces curve: 0 leaves them flat", low=0.0, high=1.0, unit="FACTOR"
    )
    crease_angle: float = setting(
        math.radians(70),
        "Where the mesh is flat-shaded or split, edges that bend this much or more stay sharp",
        low=0.0,
        high=math.pi,
        unit="ANGLE",
    )
    vertex_group: str = setting(
        "", "Curve only as far as this group's weights allow", refers_to="VERTEX_GROUP", advanced=True
    )
    curve_from: str = setting(
        "SHADING",
        "Where the normals that shape the surface come from",
        choices={
            "SHADING": "The mesh's own shading and custom normals, or Crease Angle if it is all flat",
            "ANGLE": "Crease Angle and the edges marked sharp, however the mesh is shaded",
        },
        advanced=True,
    )
    keep_chamfers: bool = setting(
        True,
        "On a flat-shaded part or building, also keep the edges that are no steps of a curve",
        advanced=True,
    )
    normals: str = setting(
        "QUADRATIC",
        "How the result's normals vary across each original face",
        choices={
            "QUADRATIC": "Follow the surface through S-bends",
            "LINEAR": "Blend the corners' normals, as the original's smooth shading did",
        },
        advanced=True,
    )


MOST_PATCH_SEGMENTS = 1024


class SurfaceSettings(DetailSettings):
    segments: int = setting(
        8,
        "Segments along each side of a patch",
        low=1,
        high=MOST_PATCH_SEGMENTS,
        slider_high=32,
        when={"detail": ("UNIFORM",)},
    )
    basis: str = setting(
        "BEZIER",
        "How to read the cage",
        choices={
            "BEZIER": "As a network of patches, each 3 by 3 faces unless the cage says otherwise",
            "BSPLINE": "As a grid of any size, whose surface is smooth everywhere",
        },
    )
    ends: str = setting(
        "CLAMPED",
        "How a B-spline meets the border of its grid",
        choices={"CLAMPED": "It reaches the corners", "OPEN": "It stops about one row short"},
        when={"basis": ("BSPLINE",)},
    )


PRESETS = {
    "SHEET": "One gently domed patch",
    "TUBE": "An open cylinder of four patches",
    "BALL": "A sphere of eight patches, with a pole at each end",
    "RING": "A torus of sixteen patches",
    "VASE": "A vase with a closed foot",
}


class CageSurface(SurfaceSettings):
    source: str = setting(
        "", "The cage, if not the selected mesh", label="Cage", refers_to="MESH", advanced=True
    )


class NewCage(Settings):
    segments: int = setting(
        8, "Segments along each side of a patch", low=1, high=MOST_PATCH_SEGMENTS, slider_high=32
    )


class PresetCage(NewCage):
    preset: str = setting("VASE", "The shape to start from", choices=PRESETS)
    size: float = setting(2.0, "How far it is across", low=1e-6, high=1e6, slider_high=100.0, unit="DISTANCE")


class Revolution(NewCage):
    axis: str = setting(
        "AUTO",
        "The curve's own axis to turn it about",
        choices={
            "AUTO": "The one that the curve lies beside",
            "X": "Its X axis",
            "Y": "Its Y axis",
            "Z": "Its Z axis",
        },
    )
    angle: float = setting(tau, "How far to turn it", low=0.01, high=tau, unit="ANGLE")
    sections: int = setting(4, "Patches round the axis", low=3, high=256, slider_high=16)


class PatchImport(NewCage):
    filepath: str = setting("", "A .bpt, .bez or Newell file", label="File", refers_to="FILE")


class PatchExport(Settings):
    filepath: str = setting("", "The .bpt file to write", label="File", refers_to="FILE")


class Cut(Settings):
    position: float = setting(0.5, "How far across the patches to cut", low=0.01, high=0.99, unit="FACTOR")


class Extension(Settings):
    reach: float = setting(
        1.0,
        "The new patch's length. At 1 it starts at its neighbour's speed",
        low=0.01,
        high=100.0,
        slider_high=3.0,
    )


class Continuity(Settings):
    continuity: str = setting(
        "G1",
        "How smooth to make each seam",
        choices={"G1": "No crease", "C1": "No crease, and no jump in the spacing of a texture either"},
    )


class CurveFit(Settings):
    fit: str = setting(
        "THROUGH",
        "How the curve follows the vertices",
        choices={
            "THROUGH": "It passes through every one",
            "ALONG": "It is their B-spline, and meets only the ends",
        },
    )


class JoinContinuity(Settings):
    continuity: str = setting(
        "G1",
        "How smooth to make each join",
        choices={
            "G1": "The handles are in line",
            "C1": "They are of equal length too",
            "C2": "The curvature does not jump either. This moves every handle of the spline",
        },
    )
