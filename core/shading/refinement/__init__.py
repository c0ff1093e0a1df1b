"""Adding faces where vertex colours need them: along the edges of shadows, and then wherever light curves."""

from .refining import refine_job

__all__ = ["refine_job"]
