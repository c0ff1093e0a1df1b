"""Scatter."""

from ...core.settings.scatter import ScatterExport, ScatterSystem
from .entry import Entry

SCATTER = Entry(
    "scatter",
    "Scatter",
    "Cover the surface with trees, bushes or rocks, or with the other selected objects, as instances",
    "scatter.scatter.Scatter",
    ScatterSystem,
    makes="INSTANCES",
    icon="OUTLINER_OB_POINTCLOUD",
)

EXPORT_SCATTER = Entry(
    "export_scatter",
    "Export Scatter",
    "Write where each item stands as a table, or the items and their instances as glTF",
    "scatter.export.ExportScatter",
    ScatterExport,
    makes="FILE",
    icon="EXPORT",
    extensions=(".csv", ".glb"),
)
