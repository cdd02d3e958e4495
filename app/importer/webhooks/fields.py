"""The value types that payloads share. They are checked here, since these errors never quote a value."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from app.core import limits
from app.importer.vocabulary import GUESTS, NO_ITEM

_Entry = TypeVar("_Entry")
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)


class Payload(BaseModel):
    """Platforms add fields freely, so unknown ones are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\0", "").strip())[: limits.TEXT_LENGTH]


def _unless(placeholders: str) -> AfterValidator:
    def read(text: str | None) -> str | None:
        text = _tidy(text or "")
        if len(text) > limits.ID_LENGTH:
            raise ValueError(f"An id may have {limits.ID_LENGTH} characters")
        return text if text and not re.fullmatch(placeholders, text, re.I) else None

    return AfterValidator(read)


def _plausible(time: datetime) -> datetime:
    if not _EARLIEST <= time.replace(tzinfo=time.tzinfo or UTC) <= datetime.now(UTC) + limits.FUTURE:
        raise ValueError("The time lies before 1970 or over a day ahead. Check the shop's clock")
    return time


def _odd_to_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


def _blank_to_none(value: Any) -> Any:
    return None if value == "" else value


Id = Annotated[str, Field(pattern=r"^[0-9]{1,20}$")]
OptionalId = Annotated[Id | None, AfterValidator(lambda text: None if text == "0" else text)]
"""WooCommerce writes 0 for none."""
Text = Annotated[str, AfterValidator(_tidy)]
OrderNumber = Annotated[Text, Field(min_length=1, max_length=limits.ID_LENGTH)]
Status = Annotated[str, Field(pattern=r"^[\w %-]{0,100}$")]
Sku = Annotated[str | None, _unless(NO_ITEM)]
Email = Annotated[str | None, _unless(GUESTS)]
Amount = Annotated[float, Field(ge=-limits.AMOUNT, le=limits.AMOUNT)]
OptionalAmount = Annotated[Amount | None, BeforeValidator(_blank_to_none)]
Price = Annotated[Annotated[Amount, Field(ge=0)] | None, BeforeValidator(_blank_to_none)]
Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
LocalTime = Annotated[datetime, AfterValidator(_plausible)]
Several = Annotated[list[_Entry], Field(max_length=10_000, fail_fast=True)]
Detail = Annotated[_Entry | None, WrapValidator(_odd_to_none)]
"""A payload is of use without it, so an odd one says nothing."""
Link = Annotated[str, Field(max_length=limits.URL_LENGTH)]


def cell(value: float | datetime | None) -> str | None:
    return None if value is None else str(value)


def sold_as(sku: str | None, name: str | None) -> str | None:
    return sku or (name or "")[: limits.ID_LENGTH] or None
