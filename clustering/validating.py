"""Settings from a caller, checked with a message that names the first wrong one."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from clustering.errors import ClusteringError

Settings = TypeVar("Settings", bound=BaseModel)


def validated(
    kind: type[Settings], given: Settings | Mapping[str, Any] | None, spell: Callable[[str], str] | None = None
) -> Settings:
    """`None` gives the defaults. `spell` gives a setting the name that the caller knows it by."""
    try:
        return kind.model_validate({} if given is None else given)
    except ValidationError as error:
        problem = error.errors()[0]
        field = "".join(map(str, problem["loc"][:1]))
        name = spell(field) if spell else f"{kind.__name__} {field}".strip()
        raise ClusteringError(f"{name}: {problem['msg'].removeprefix('Value error, ')}.") from None
