"""The files that an iteration has made for its user to read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

MAX_DOCUMENTS = 500
MAX_DOCUMENT_MB = 20
MAX_SCREENSHOTS = 50

DocumentKind = Literal["documents", "deliverables", "screenshots"]


@dataclass(frozen=True)
class IterationFile:
    kind: DocumentKind
    name: str  # its path within the folder of its kind
    size: int  # bytes
