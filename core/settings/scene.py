"""Settings that several tools share, which name things in a scene."""

from . import Settings, setting


class CameraSettings(Settings):
    collection: str = setting(
        "", "Only this collection, and not all that renders", refers_to="COLLECTION", advanced=True
    )
    camera: str = setting("", "The camera, if not the scene's", refers_to="CAMERA", advanced=True)


class SourceSettings(Settings):
    sources: str = setting(
        "", "A collection to work on, if not the selected objects", refers_to="COLLECTION", advanced=True
    )


class StepChoice(Settings):
    index: int = setting(0, "The step's place in the recipe, from 0", low=0)


class StepMove(StepChoice):
    to: int = setting(0, "Its new place", low=0)
