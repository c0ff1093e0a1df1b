"""What can be done with any recipe."""

from ...core.settings.scene import StepChoice, StepMove
from .entry import Entry

REBUILD = Entry(
    "rebuild",
    "Rebuild",
    "Replay the recipe over the original. A result that you have edited is kept as well",
    "recipes.Rebuild",
    icon="FILE_REFRESH",
)

SHOW_BEFORE = Entry(
    "show_before",
    "Show Before",
    "Switch the viewport between the object before its steps and after them. Renders always show after",
    "recipes.ShowBefore",
    icon="ARROW_LEFTRIGHT",
)

EDIT_ORIGINAL = Entry(
    "edit_original",
    "Edit Original",
    "Edit the low-poly mesh as a wire cage, with the result following",
    "recipes.EditOriginal",
    icon="EDITMODE_HLT",
)

FINISH_EDITING = Entry(
    "finish_editing",
    "Finish Editing",
    "Put the original away, and bring the result up to date with it",
    "recipes.FinishEditing",
    icon="CHECKMARK",
)

RESTORE = Entry(
    "restore_original",
    "Restore Original",
    "Go back to the original mesh and drop the recipe. A result that you have edited is kept",
    "recipes.Restore",
    icon="LOOP_BACK",
)

APPLY = Entry(
    "apply_recipe",
    "Apply",
    "Keep the result as an ordinary mesh, and drop the recipe and the original",
    "recipes.Apply",
    icon="CHECKMARK",
)


REMOVE_STEP = Entry(
    "remove_step",
    "Remove Step",
    "Take this step out of the recipe, and replay the others",
    "recipes.RemoveStep",
    StepChoice,
    icon="X",
)


MOVE_STEP = Entry(
    "move_step",
    "Move Step",
    "Put this step at another place in the recipe, and replay it",
    "recipes.MoveStep",
    StepMove,
)
