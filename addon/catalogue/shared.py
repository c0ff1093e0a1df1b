"""Settings that several tools share."""

from ...core.settings import Settings, setting


class CameraSettings(Settings):
    collection: str = setting(
        "", "Only this collection, and not all that renders", refers_to="COLLECTION", advanced=True
    )
    camera: str = setting("", "The camera, if not the scene's", refers_to="CAMERA", advanced=True)


class SourceSettings(Settings):
    sources: str = setting(
        "", "A collection to work on, if not the selected objects", refers_to="COLLECTION", advanced=True
    )
