"""Lets a field be renamed in the code and keep the name that it has in the database."""

from __future__ import annotations

from pydantic import Field


def stored_as(name: str) -> object:
    """Use it as in `message: Annotated[str, stored_as("words")]`."""
    return Field(validation_alias=name, serialization_alias=name)
