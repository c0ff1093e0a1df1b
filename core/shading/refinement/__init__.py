"""Adding faces where vertex colours need them: along the edges of shadows, and then wherever light curves."""

from .hinges import hinges_of
from .refining import refine_job

__all__ = ["hinges_of", "refine_job"]
