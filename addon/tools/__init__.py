"""Every tool. Being listed here gives one an operator, a command, and the contract's tests."""

from typing import Any

from ..tool import StepTool, Tool
from .levels import LEVELS
from .npatch import NPATCH
from .recipes import APPLY, EDIT_ORIGINAL, FINISH_EDITING, REBUILD, REMOVE_STEP, RESTORE
from .topology import DUAL, INSPECT, REPAIR, SELECT_FINDING

TOOLS: tuple[Tool[Any], ...] = (NPATCH, LEVELS, INSPECT, REPAIR, DUAL)
STEP_TOOLS = tuple(tool for tool in TOOLS if isinstance(tool, StepTool))

RECIPE_TOOLS: tuple[Tool[Any], ...] = (REBUILD, EDIT_ORIGINAL, FINISH_EDITING, RESTORE, APPLY, REMOVE_STEP)
"""Those that act on a recipe, whichever tools made it."""

HELPERS: tuple[Tool[Any], ...] = (SELECT_FINDING,)
"""Those that only a panel calls."""

COMMANDS = (*TOOLS, REBUILD, RESTORE, APPLY)
