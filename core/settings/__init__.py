"""Settings, declared once, and apart from the algorithms so that they are quick to load.

A tool's settings are a frozen dataclass whose fields come from `setting`. Operator properties,
stored recipes, panels, command-line flags and the manual's tables are all derived from it.
"""

import math
import numbers
from collections.abc import Container, Mapping
from dataclasses import FrozenInstanceError, dataclass, field, fields, replace
from functools import cache
from typing import Any, ClassVar, Literal, NoReturn, TypeVar, dataclass_transform

from ..errors import SettingError
from ..tolerances import FLOAT32_STEP

T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """Everything that is known about one setting."""

    default: Any
    help: str
    name: str = ""
    label: str = ""
    low: float = -math.inf
    high: float = math.inf
    slider_high: float | None = None
    """Where dragging stops, if before `high`."""
    unit: Literal["", "ANGLE", "DISTANCE", "FACTOR", "PIXELS", "COLOUR", "XYZ"] = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each allowed word and its help. Files store the position, so new ones go at the end."""
    refers_to: Literal[
        "", "CAMERA", "MESH", "CURVE", "OBJECT", "COLLECTION", "IMAGE", "VERTEX_GROUP", "FILE"
    ] = ""
    """What the text names, for a reference. An empty name refers to nothing."""
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """The values of other settings for which this one has any effect."""
    zero_is_automatic: bool = False
    if_unstored: Any = None
    """What a recipe means that was stored before there was this setting, if that is not the default."""
    leads: bool = False
    """Whether it is shown before those that its class inherits."""
    advanced: bool = False
    section: str = ""
    """The heading that it folds away under, for a tool with too many settings for one list."""

    @property
    def is_block(self) -> bool:
        """Whether it names a data-block."""
        return self.refers_to in ("CAMERA", "MESH", "CURVE", "OBJECT", "COLLECTION", "IMAGE")

    def applies(self, settings: Any) -> bool:
        return all(getattr(settings, name) in values for name, values in self.when.items())

    def show(self, value: float) -> str:
        """A number as people read it: angles are held in radians and shown in degrees."""
        return f"{math.degrees(value):g}°" if self.unit == "ANGLE" else f"{value:.10g}"

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if isinstance(self.default, bool):
            return "on or off"
        if isinstance(self.default, tuple):
            return f"{len(self.default)} numbers" + f" from {self.show(self.low)} up" * (self.low > -math.inf)
        if isinstance(self.default, str):
            return "a name"
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        if self.high < math.inf:
            return f"{kind} from {self.show(self.low)} to {self.show(self.high)}"
        return f"{kind} from {self.show(self.low)} up" if self.low > -math.inf else kind

    def check(self, value: Any) -> None:
        shown = repr(value)
        if isinstance(self.default, tuple):
            valid = isinstance(value, tuple) and len(value) == len(self.default)
            for item in value if valid else ():
                replace(self, default=self.default[0]).check(item)
        elif isinstance(self.default, bool | str):
            valid = isinstance(value, type(self.default))
            valid = valid and (not self.choices or value in self.choices)
        elif isinstance(value, numbers.Integral if type(self.default) is int else numbers.Real):
            number = float(value)
            rounding = abs(number) * FLOAT32_STEP  # Blender stores the bounds as float32 too.
            valid = math.isfinite(number) and self.low - rounding <= number <= self.high + rounding
            shown = self.show(number)
        else:
            valid = False
        if not valid:
            raise SettingError(f"{self.label} must be {self.allowed}, not {shown}")


def setting(default: T, help: str, **details: Any) -> T:
    """A dataclass field described by a `Setting`."""
    return field(default=default, metadata={"setting": Setting(default, help, **details)})


@dataclass_transform(frozen_default=True, kw_only_default=True)
class _Frozen:
    """Each subclass is a frozen dataclass.

    Sharing these methods takes a tenth of the time of generating them.
    """

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works out a signature to put there.
        dataclass(cls, init=False, repr=False, eq=False, kw_only=True)

    def __init__(self, **given: Any) -> None:
        defaults = {entry.name: entry.default for entry in fields(self)}  # type: ignore[arg-type]
        if unknown := given.keys() - defaults.keys():
            raise TypeError(f"{type(self).__name__} has no setting named '{min(unknown)}'")
        vars(self).update(defaults, **given)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Raise if the values are not valid."""

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise FrozenInstanceError(f"Use dataclasses.replace to change '{name}'")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
        )


class Settings(_Frozen):
    """The base of every tool's settings. An instance that exists is valid."""

    preset_fills: ClassVar[bool] = False
    """Whether a setting named `preset` supplies the values of all those that are not given."""
    implied: ClassVar[Mapping[str, tuple[str, Any]]] = {}
    """For a setting that only one mode uses: the choice that giving it makes, unless that is given too."""

    def __init__(self, **given: Any) -> None:
        super().__init__(**self.implied_by(given) | given)

    @classmethod
    def implied_by(cls, given: Container[str]) -> dict[str, Any]:
        """The choices that giving these settings makes. They must agree."""
        names = [name for name, (mode, _) in cls.implied.items() if name in given and mode not in given]
        if len(choices := dict(map(cls.implied.__getitem__, names))) < len(names):
            raise SettingError(f"Give only one of {' and '.join(map(str.title, names))}")
        return choices

    def __post_init__(self) -> None:
        for described in self.describe():
            described.check(getattr(self, described.name))

    @classmethod
    @cache
    def describe(cls) -> tuple[Setting, ...]:
        described = []
        for entry in fields(cls):
            declared = entry.metadata["setting"]
            label = declared.label or entry.name.replace("_", " ").title()
            described.append(replace(declared, name=entry.name, label=label))
        return tuple(described)
