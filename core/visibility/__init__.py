"""Hidden lines (Roberts 1963), hidden surfaces (Warnock 1969), and occlusion culling."""

from ..settings.visibility import LineSettings, SheetSettings
from .culling import enclosed, seen
from .sheets import Sheet, draw_sheet

__all__ = ["LineSettings", "Sheet", "SheetSettings", "draw_sheet", "enclosed", "seen"]
