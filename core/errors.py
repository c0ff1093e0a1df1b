"""The errors that Facetry raises. Each message names the cause and the way out."""


class FacetryError(Exception):
    """A refusal that can be shown to the user as it stands."""


class InputError(FacetryError):
    """The geometry, scene or file cannot be worked on."""


class SettingError(FacetryError):
    """A setting is out of range, or names something that is not there."""


class TopologyError(FacetryError):
    """An edit would break the structure of a mesh, and so was not made."""


class LimitError(FacetryError):
    """The result would be larger than the limit allows."""
