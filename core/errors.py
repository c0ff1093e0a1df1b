"""The errors that Facetry raises. Each message names the cause and the way out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class FacetryError(Exception):
    """A refusal that can be shown to the user as it stands."""


class InputError(FacetryError):
    """The geometry, scene or file cannot be worked on."""


class ShapeError(InputError):
    """The mesh is not of the shape that is needed, at elements that can be shown to the user."""

    def __init__(self, message: str, domain: Any = "POINT", elements: Any = ()) -> None:
        super().__init__(message)
        self.domain, self.elements = domain, elements


class SettingError(FacetryError):
    """A setting is out of range, or names something that is not there."""


class TopologyError(FacetryError):
    """An edit would break the structure of a mesh, and so was not made."""


class LimitError(FacetryError):
    """The result would be larger than the limit allows."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Begin the message of any refusal with what it is about, such as an object's name."""
    try:
        yield
    except FacetryError as error:
        error.args = (f"{subject}: {error}",)
        raise
