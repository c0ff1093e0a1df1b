"""The settings of Make Solid."""

from . import Settings, setting
from .scene import SourceSettings


class SolidSettings(Settings):
    open_parts: str = setting(
        "AUTO",
        "How to close a part that has borders",
        choices={
            "AUTO": "Cap it if that hides no other part and it is deeper than a bowl, or else thicken it",
            "CAP": "Cap every opening, so that a bowl becomes a dome. Only flat sheets are thickened",
            "THICKEN": "Give it a wall and leave its openings, so that a cup or a vase stays hollow",
        },
    )
    thickness: float = setting(
        0.0,
        "Of the wall behind a sheet, before any scaling of the result. Zero is 1/200 of the longest side",
        low=0.0,
        slider_high=0.1,
        unit="DISTANCE",
        zero_is_automatic=True,
    )
    keep_cavities: bool = setting(True, "Leave the model's own sealed hollows, and do not fill them")


class Solidifying(SourceSettings, SolidSettings):
    pass
