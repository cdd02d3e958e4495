"""The value types that requests share."""

import unicodedata
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from app.core import limits
from app.core.errors import BadInput, describe_errors
from app.core.lines import normalise_shopper

_Request = TypeVar("_Request", bound=BaseModel)
_MAX_FIELDS = 20


class StrictModel(BaseModel):
    """A JSON object with no unknown fields, in which "3" is no number and 1 is not true."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _bounded(cls, value: Any) -> Any:
        """Otherwise each of a million unknown fields would get an error of its own."""
        if isinstance(value, dict) and len(value) > _MAX_FIELDS:
            known = (field.alias or name for name, field in cls.model_fields.items() if not field.exclude)
            raise ValueError(f"An object has {len(value)} fields. Send only {', '.join(known)}")
        return value


def validated(request: type[_Request], **options: Any) -> _Request:
    """Check a command's options by the rules of the request that does the same."""
    try:
        return request(**options)
    except ValidationError as invalid:
        raise BadInput(f"An option is wrong. {describe_errors(invalid.errors())}") from None


def _int_to_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _normalise_text(text: str) -> str:
    if "\0" in text:
        raise PydanticCustomError("nul", "Text may not hold a NUL character")
    return unicodedata.normalize("NFC", text)  # as an import does, so that both spell an accent alike


Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.ID_LENGTH),
    BeforeValidator(_int_to_text, json_schema_input_type=str | int),
    AfterValidator(_normalise_text),
]
ShopperId = Annotated[Id, AfterValidator(normalise_shopper)]
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=limits.TEXT_LENGTH),
    AfterValidator(_normalise_text),
]
Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.TEXT_LENGTH),
    BeforeValidator(_int_to_text, json_schema_input_type=str | int),
    AfterValidator(_normalise_text),
]
Url = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=limits.URL_LENGTH, pattern=r"^[^\x00]*$")
]
Amount = Annotated[float, Field(ge=-limits.AMOUNT, le=limits.AMOUNT)]
Time = Annotated[
    str, Field(max_length=40, description="ISO 8601. A time with no offset is in PANNIER_TIMEZONE.")
]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
