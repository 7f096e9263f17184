"""A file as a stream of text, however it was compressed, encoded and line-ended."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import islice
from pathlib import Path

_CHUNK_BYTES = 1 << 16
_STRAY_BYTES = "hark.windows-1252"


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _read_as_windows_1252)


def text_chunks(
    path: Path, on_damage: Callable[[str], None], on_bytes: Callable[[int], None]
) -> Generator[str, None, None]:
    """Never seeks, so a pipe will do. `on_bytes` is told of each stretch of the file that has been read."""
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        reported = 0
        try:
            data = stream.read(4)
            encoding = json.detect_encoding(data)
            errors = _STRAY_BYTES if encoding.startswith("utf-8") else "replace"
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
            while data:
                yield decoder.decode(data)
                data = stream.read1(_CHUNK_BYTES)
                if file.seekable():
                    on_bytes(file.tell() - reported)
                    reported = file.tell()
            yield decoder.decode(b"", final=True)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            on_damage("the gzip data is cut off or damaged here; what came before is kept")


def first_line(path: Path) -> str:
    """Or as much of it as the first chunks hold."""
    with closing(text_chunks(path, lambda damage: None, lambda count: None)) as chunks:
        return "".join(islice(chunks, 3)).lstrip().partition("\n")[0]
