"""One result for several objects, such as an atlas: computing it once, and keeping them in step."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar

from ...core.errors import FacetryError
from ...core.jobs import Job
from ..blender.links import will_relink
from .storage import recipe_of
from .tool import Objects
from .user_edits import UserEdits

T = TypeVar("T")


class SharedJob(Generic[T]):
    """A job that many plans can wait for. It goes on for as long as any of them does."""

    _latest: ClassVar[Any] = None
    """Of each subclass. It is kept until all its objects have asked, since Live may plan one at a time."""

    def __init__(self, key: str, job: Job[T], users: set[int]) -> None:
        self.key, self.job, self.users = key, job, users
        self.outcome: T | FacetryError | None = None

    @classmethod
    def claim(cls, key: str, start: Callable[[], Job[T]], users: set[int], asker: int) -> Self:
        """The job with this key, started if need be. The objects that use it are given by `session_uid`."""
        shared: Self | None = cls._latest
        if not (shared and shared.key == key and asker in shared.users):
            shared = cls(key, start(), users)
        shared.users.discard(asker)
        cls._latest = shared if shared.users else None
        return shared

    def result(self) -> Job[T]:
        while not self.outcome:
            try:
                progress = next(self.job)
            except StopIteration as end:
                self.outcome = end.value
            except FacetryError as error:
                self.outcome = error
            else:
                yield progress
        if isinstance(self.outcome, FacetryError):
            raise type(self.outcome)(*self.outcome.args)
        return self.outcome


def check_can_follow(partners: Objects) -> None:
    """New maps would not fit the UVs of one that Live has to leave as it is."""
    for obj in partners:
        if not recipe_of(obj).live or obj.mode != "OBJECT" or UserEdits.of(obj, is_quick=True).is_edited:
            will_relink(f"'{obj.name}' shares its maps, and is edited or has Live off")
