"""Text that is stored as a code with parameters, and put into words only when it is shown."""

from collections.abc import Mapping
from typing import ClassVar, Self

from msgspec import Struct


class Message(Struct, omit_defaults=True):
    """A subclass gives the wording of its codes. Wording can change freely, but stored rows keep a code for good."""

    WORDING: ClassVar[Mapping[str, object]]

    code: str
    params: dict[str, str | int | float] = {}

    @classmethod
    def of(cls, code: str, /, **params: str | int | float) -> Self:
        return cls(code, params)

    def __str__(self) -> str:
        return str(self.WORDING[self.code]).format(**self.params)
