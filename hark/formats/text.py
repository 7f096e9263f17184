"""The one place where a user's file becomes text: UTF-8, UTF-16 or Windows-1252, with any line ending."""

import codecs
import gzip
import io
import json
import zlib
from typing import TextIO

# What reading a cut-off or damaged gzip file raises.
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)

# Byte by byte and not file by file, so that one cut-off character cannot garble a whole UTF-8 log.
_WINDOWS_1252 = "hark.windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_1252, _as_windows_1252)


def as_text(stream: io.BufferedReader | gzip.GzipFile) -> TextIO:
    """Never seeks, so a pipe will do."""
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), _WINDOWS_1252)


def decode(content: bytes) -> str:
    return as_text(io.BufferedReader(io.BytesIO(content))).read()


def uncompressed(file: io.BufferedReader) -> io.BufferedReader | gzip.GzipFile:
    return gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
