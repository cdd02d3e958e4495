"""The value types that requests share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic_core import PydanticCustomError

from app import limits


class Document(BaseModel):
    """A JSON object with no unknown fields, in which "3" is no number and 1 is not true."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _digits(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _storable(text: str) -> str:
    if "\0" in text:
        raise PydanticCustomError("nul", "Text may not hold a NUL character")
    return text


Id = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.ID_LENGTH),
    BeforeValidator(_digits, json_schema_input_type=str | int),
    AfterValidator(_storable),
]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=limits.TEXT_LENGTH), AfterValidator(_storable)
]
Amount = Annotated[float, Field(ge=-limits.AMOUNT, le=limits.AMOUNT)]
Time = Annotated[
    str, Field(max_length=40, description="ISO 8601. A time with no offset is in PANNIER_TIMEZONE.")
]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
ModelName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
