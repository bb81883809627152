"""Where a table is, and how to read it."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from datalint.spec.values import Cells, Model, Name, Shorthand, text_means

ANY_COLUMN = "*"
SET_ZONE = "set `timezone` under `data` (--timezone) to say which zone is meant"


class Data(Model):
    """A table's location and its reading options."""

    path: Name | None = Field(
        default=None, description="A file, glob, folder or object-store URL, relative to the spec."
    )
    table: str | None = Field(default=None, description="A Spark catalogue table, as catalog.schema.name.")
    format: Literal["parquet", "csv", "tsv", "arrow", "jsonl", "excel"] | None = Field(
        default=None, description="The file format, where the name's ending does not tell it."
    )
    separator: str | None = Field(default=None, description="The character between the cells of a text file.")
    quoting: Literal["double", "none"] | None = Field(
        default=None, description='Whether " encloses a cell, as by default, or is an ordinary character.'
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark of numbers in text.")
    header_row: int | None = Field(
        default=None, ge=1, description="The line that holds the column names, counted from 1."
    )
    encoding: str | None = Field(default=None, description="The encoding of a text file. The default is UTF-8.")
    null_values: Cells | None = Field(
        default=None, description="Cells that mean null, in place of the usual spellings."
    )
    date_format: Annotated[
        dict[str, str],
        Shorthand(lambda value: {ANY_COLUMN: value} if isinstance(value, str) else value, {"type": "string"}),
    ] = Field(default={}, description="A strftime format such as %d/%m/%Y, or a mapping of columns to formats.")
    timezone: str | None = Field(default=None, description="The zone of times that state none, such as Europe/Paris.")
    sheet: Name | None = Field(default=None, description="The sheet of an Excel workbook.")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        text = "\t" if text in ("\\t", "tab") else text
        if text is not None and (len(text) != 1 or not text.isascii() or text in '"\r\n\0'):
            raise ValueError("a separator is one ASCII character, such as `;`, or the word `tab`")
        return text

    @field_validator("date_format")
    @classmethod
    def _has_codes(cls, formats: dict[str, str]) -> dict[str, str]:
        for format in formats.values():
            if "%" not in format:
                raise ValueError(f"`{format}` is not a strftime format, such as %d/%m/%Y")
        return formats

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")  # refuses codecs that are not for text, such as base64
            return name and codecs.lookup(name).name
        except (LookupError, ValueError):
            raise ValueError(f"`{name}` is not an encoding, such as utf-8, cp1252 or utf-16") from None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        from zoneinfo import ZoneInfo

        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"`{name}` is not a time zone, such as UTC or Europe/Paris") from None

    @model_validator(mode="after")
    def _one_location(self) -> Self:
        if self.path is not None and self.table is not None:
            raise ValueError("give `path` or `table`, not both")
        return self

    @property
    def location(self) -> str | None:
        """The path or table; None where this holds reading options alone."""
        return self.table if self.path is None else self.path

    def with_defaults(self, shared: "Data | None") -> "Data":
        """This, with the reading options of `shared` where it states none."""
        inherited = shared.model_fields_set - self.model_fields_set - {"path", "table"} if shared else ()
        return self.model_copy(update={name: getattr(shared, name) for name in inherited})


DataOrPath = Annotated[Data, text_means("path")]
