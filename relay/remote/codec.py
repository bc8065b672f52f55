"""Encrypts and authenticates all that Temporal carries and stores."""

from __future__ import annotations

import hmac
import os
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from temporalio.api.common.v1 import Payload
from temporalio.converter import (
    DataConverter,
    DefaultFailureConverterWithEncodedAttributes,
    PayloadCodec,
)

_ENCRYPTED = {"encoding": b"binary/encrypted"}
_NULL = {"encoding": b"binary/null"}
_NONCE_BYTES = 12


class EncryptionCodec(PayloadCodec):
    """AES-256-GCM, under a key that only this secret, namespace and host name give.

    A payload that fails authentication decodes to `None`. Raising instead would make Temporal
    retry the workflow's task for ever, and the sender would never learn why.
    """

    def __init__(self, secret: str, namespace: str, host: str) -> None:
        master = _stretch(secret, namespace)
        self._cipher = AESGCM(hmac.digest(master, f"payloads {host}".encode(), "sha256"))
        self._id_key = hmac.digest(master, f"ids {host}".encode(), "sha256")

    @property
    def converter(self) -> DataConverter:
        """Encrypts failures' messages and stack traces too."""
        return DataConverter(
            payload_codec=self, failure_converter_class=DefaultFailureConverterWithEncodedAttributes
        )

    def opaque_id(self, name: str) -> str:
        """Return a keyed hash of `name` to use as a workflow id, since ids are not encrypted."""
        return hmac.digest(self._id_key, name.encode(), "sha256")[:16].hex()

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._encrypt(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._decrypt(payload) for payload in payloads]

    def _encrypt(self, payload: Payload) -> Payload:
        nonce = os.urandom(_NONCE_BYTES)
        encrypted = self._cipher.encrypt(nonce, payload.SerializeToString(), None)
        return Payload(metadata=_ENCRYPTED, data=nonce + encrypted)

    def _decrypt(self, payload: Payload) -> Payload:
        nonce, encrypted = payload.data[:_NONCE_BYTES], payload.data[_NONCE_BYTES:]
        with suppress(InvalidTag, ValueError):  # the latter if it is too short to have a nonce
            return Payload.FromString(self._cipher.decrypt(nonce, encrypted, None))
        return Payload(metadata=_NULL)


@cache
def _stretch(secret: str, namespace: str) -> bytes:
    """Derive the key with scrypt (32 MB per guess). The salt is one that both ends know."""
    scrypt = Scrypt(f"hermes-router {namespace}".encode(), length=32, n=2**15, r=8, p=3)
    return scrypt.derive(unicodedata.normalize("NFKC", secret).strip().encode())
