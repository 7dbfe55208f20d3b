"""Typed settings, with one-line errors."""

import difflib
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator, model_validator

from bodqn_nav.errors import InputError

MOST_CHOICES = 30


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, NaN, infinity and `true` for a number."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if values is None:  # a section whose lines are all commented out
            return {}
        for key in values if isinstance(values, dict) and cls.model_config["extra"] == "forbid" else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, list(cls.model_fields)))
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        items = value if isinstance(value, list) else [value]
        annotation = cls.model_fields[str(info.field_name)].annotation
        if annotation is not bool and any(isinstance(item, bool) for item in items):
            raise ValueError("should not be true or false")
        return value


Model = TypeVar("Model", bound=Settings)


def unknown(kind: str, name: object, known: list[str]) -> str:
    """Return a message for a name that is not among `known`, with the likeliest fix."""
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known[:MOST_CHOICES])}"
    hint += " and others" if not close and len(known) > MOST_CHOICES else ""
    return f"unknown {kind} {name!r}; {hint}"


def validate(model: type[Model], values: Any, source: object) -> Model:
    """Return `values` as a `model`, or raise an InputError that names `source` and the first bad key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not isinstance(first["input"], dict | list):
            cause += f" (got {first['input']!r:.60})"
        key = ".".join(map(str, first["loc"]))
        raise InputError(": ".join(filter(None, (str(source), key, cause)))) from None


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes` laid over it, section by section."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), dict) and isinstance(value, dict | None):
            value = merged(base[key], value or {})
        result[key] = value
    return result
