"""Frames: a 4-byte big-endian length, then one msgpack map. Nothing here touches a socket."""

from typing import Any

import msgpack

from bridged.wire.errors import BadRequest

VERSION = 1
HEADER_BYTES = 4
MAX_REQUEST_BYTES = 8 << 20
MAX_REPLY_BYTES = 256 << 20
_MAX_ITEMS_PER_REQUEST_CONTAINER = 10_000
TOO_LARGE = f"the request is over the limit of {MAX_REQUEST_BYTES:,} bytes; send less"

Message = dict[str, Any]


def encode(message: Message) -> bytes:
    """One frame. Lone surrogates, which UTF-8 can't carry, become question marks."""
    try:
        body: bytes = msgpack.packb(message, unicode_errors="replace")
    except (TypeError, ValueError, OverflowError) as error:
        raise BadRequest(f"a value can't be sent ({error}); use strings, numbers, lists and maps") from None
    return len(body).to_bytes(HEADER_BYTES, "big") + body


class FrameReader:
    """Collects bytes and gives back whole messages."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    @property
    def partial(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_body(self) -> bytes | None:
        """The next frame's body, or None until all of it has come. After an error the stream is out of step."""
        if len(self._buffer) < HEADER_BYTES:
            return None
        length = int.from_bytes(self._buffer[:HEADER_BYTES], "big")
        if length > self._limit:
            raise BadRequest(
                f"a frame of {length:,} bytes is over the limit of {self._limit:,}; "
                "send less, as a 4-byte big-endian length and one msgpack map"
            )
        end = HEADER_BYTES + length
        if len(self._buffer) < end:
            return None
        body = bytes(self._buffer[HEADER_BYTES:end])
        del self._buffer[:end]
        return body


def decode(body: bytes, *, trusted: bool = False) -> Message:
    most = -1 if trusted else _MAX_ITEMS_PER_REQUEST_CONTAINER
    try:
        message = msgpack.unpackb(body, unicode_errors="replace", max_array_len=most, max_map_len=most)
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        cause = str(error) or type(error).__name__
        if "exceeds max_" in cause:
            raise BadRequest(f"a list or map is over the limit of {most:,} items; send less") from None
        raise BadRequest(f"the frame is not one msgpack map with string keys ({cause})") from None
    if not isinstance(message, dict):
        raise BadRequest('the frame must hold a map, such as {"v": 1, "op": "status"}')
    return message
