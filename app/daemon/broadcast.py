"""Server-sent events from threads to any number of viewers, none of whom can hold up another."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from starlette.responses import StreamingResponse

from rascan.core.plain import plain

_HEARTBEAT_S = 5.0


class Broadcast:
    """Each viewer has room for one event of each name; a newer one takes the older one's place."""

    def __init__(self, on_viewers: Callable[[], None]) -> None:
        self._on_viewers = on_viewers
        self._lock = threading.Lock()
        self._viewers: set[_Viewer] = set()
        self._is_closed = False

    @property
    def viewers(self) -> int:
        return len(self._viewers)

    def publish(self, name: str, content: object) -> None:
        """From any thread. It never waits."""
        if self._viewers:
            event = _encoded(name, content)
            with self._lock:
                for viewer in self._viewers:
                    viewer.offer(name, event)

    def close(self) -> None:
        """End every stream, so that the server can stop."""
        self._is_closed = True
        self.publish("closing", None)

    def response(self) -> StreamingResponse:
        return StreamingResponse(self._events(), media_type="text/event-stream")

    async def _events(self) -> AsyncIterator[bytes]:
        viewer = _Viewer()
        with self._lock:
            self._viewers.add(viewer)
        try:
            self._on_viewers()
            yield _encoded("open", None)
            while not self._is_closed:
                with suppress(TimeoutError):
                    await asyncio.wait_for(viewer.has_news.wait(), _HEARTBEAT_S)
                with self._lock:
                    events = viewer.take()
                yield events or b": still here\n\n"
        finally:
            with self._lock:
                self._viewers.discard(viewer)
            self._on_viewers()


class _Viewer:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[str, bytes] = {}
        self.has_news = asyncio.Event()

    def offer(self, name: str, event: bytes) -> None:
        self._waiting[name] = event
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self.has_news.set)

    def take(self) -> bytes:
        self.has_news.clear()
        events, self._waiting = self._waiting, {}
        return b"".join(events.values())


def _encoded(name: str, content: object) -> bytes:
    return f"event: {name}\ndata: {json.dumps(plain(content))}\n\n".encode()
