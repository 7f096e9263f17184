"""Turns HTTP into Function URL events, so that local and deployed requests take the same code."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from hark.api.answers import SECURITY_HEADERS, error_answer
from hark.api.app import Api
from hark.api.events import answer_body, url_event
from hark.domain.errors import TooLarge, Unavailable
from hark.local.sign_in import SIGN_IN_PATH, SignIn

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

READY_PATH = "/ready"
# What a Function URL takes. The routes' own limits are lower.
_MOST_BYTES = 6_000_000
# A client sends its whole body before it reads the error, so that much is read and dropped.
_MOST_DROPPED_BYTES = 200_000_000
# Made as needed. A request that waits for an investigation keeps its thread for minutes.
_MOST_THREADS = 256


class App:
    """An ASGI application. It opens the API when the server starts, so it can be sent to a worker process."""

    def __init__(self, open_api: Callable[[], AbstractContextManager[Api]], sign_in: SignIn | None) -> None:
        self.sign_in = sign_in
        self.is_stopping = False
        self._open_api = open_api

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        try:
            body = await _read_body(receive)
        except ConnectionError:
            return
        except TooLarge as error:
            answer = _error_reply(error, Connection="close")
        else:
            loop = asyncio.get_running_loop()
            answer = await loop.run_in_executor(self._threads, self._answer, scope, body)
        content = answer_body(answer)
        headers = [(name.encode(), str(value).encode("latin-1")) for name, value in answer["headers"].items()]
        headers.append((b"content-length", b"%d" % len(content)))
        await send({"type": "http.response.start", "status": answer["statusCode"], "headers": headers})
        await send({"type": "http.response.body", "body": content})

    def _answer(self, scope: Message, body: bytes) -> Message:
        method, path = scope["method"], scope["raw_path"].decode()
        if path == READY_PATH:
            if self.is_stopping:
                return _error_reply(Unavailable("This server is stopping.", code="stopping", retry_after=1))
            path = "/health"
        headers = [(name.decode(), value.decode("latin-1")) for name, value in scope["headers"]]
        if self.sign_in and (method, path) == ("POST", SIGN_IN_PATH):
            return self.sign_in.redeem(dict(headers).get("authorization", ""), self._api.services.keys)
        client = scope["client"][0] if scope["client"] else ""
        target = f"{path}?{scope['query_string'].decode()}"
        return self._api.handle(url_event(method, target, headers, body, client))

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        with self._open_api() as self._api:
            self._threads = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="hark-request")
            if threading.current_thread() is threading.main_thread():
                self._notice_termination()
            await send({"type": "lifespan.startup.complete"})
            await receive()
            self._threads.shutdown(wait=False, cancel_futures=True)
        await send({"type": "lifespan.shutdown.complete"})

    def _notice_termination(self) -> None:
        """uvicorn tells an application of a stop only after its last request."""
        stop_server: Any = signal.getsignal(signal.SIGTERM)

        def stop(*arguments: object) -> None:
            self.is_stopping = True
            stop_server(*arguments)

        signal.signal(signal.SIGTERM, stop)


async def _read_body(receive: Receive) -> bytes:
    parts, total, more = [], 0, True
    while more and total <= _MOST_DROPPED_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ConnectionError
        total, more = total + len(message["body"]), message["more_body"]
        if total <= _MOST_BYTES:
            parts.append(message["body"])
    if total > _MOST_BYTES:
        raise TooLarge(f"The body has {total:,} bytes. Send at most 1 MB, or 4 MB of traces.")
    return b"".join(parts)


def _error_reply(error: TooLarge | Unavailable, **headers: str) -> Message:
    answer = error_answer(error)
    return answer | {"headers": SECURITY_HEADERS | answer["headers"] | headers}
