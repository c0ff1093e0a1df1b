"""Hidden lines (Roberts), hidden surfaces (Warnock), and what no camera sees."""

from ..settings.drawings import LineSettings, SheetSettings
from .culling import enclosed, seen
from .sheets import Sheet, draw_sheet

__all__ = ["LineSettings", "Sheet", "SheetSettings", "draw_sheet", "enclosed", "seen"]
