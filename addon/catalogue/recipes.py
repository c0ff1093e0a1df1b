"""What can be done with any recipe."""

from ...core.settings import Settings, setting
from .entry import Entry

REBUILD = Entry(
    "rebuild",
    "Rebuild",
    "Replay the recipe over the original. A result that you have edited is kept as well",
    module="recipes",
    icon="FILE_REFRESH",
)

EDIT_ORIGINAL = Entry(
    "edit_original",
    "Edit Original",
    "Edit the low-poly mesh as a wire cage, with the result following",
    module="recipes",
    icon="EDITMODE_HLT",
)

FINISH_EDITING = Entry(
    "finish_editing",
    "Finish Editing",
    "Put the original away, and bring the result up to date with it",
    module="recipes",
    icon="CHECKMARK",
)

RESTORE = Entry(
    "restore_original",
    "Restore Original",
    "Go back to the original mesh and drop the recipe. A result that you have edited is kept",
    module="recipes",
    icon="LOOP_BACK",
)

APPLY = Entry(
    "apply_recipe",
    "Apply",
    "Keep the result as an ordinary mesh, and drop the recipe and the original",
    module="recipes",
    icon="CHECKMARK",
)


class StepChoice(Settings):
    index: int = setting(0, "The step's place in the recipe, from 0", low=0)


REMOVE_STEP = Entry(
    "remove_step",
    "Remove Step",
    "Take this step out of the recipe, and replay the others",
    module="recipes",
    settings=StepChoice,
    icon="X",
)
