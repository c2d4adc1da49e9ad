"""Uvicorn, set up to run in a thread of another program and to do nothing while nothing is asked."""

import asyncio
import threading

import uvicorn
from starlette.types import ASGIApp


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, closed: threading.Event) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # every address holds the token
            date_header=False,
            proxy_headers=False,
            lifespan="off",
            loop="asyncio",
            ws="none",
        )
        super().__init__(config)
        self._closed = closed

    async def main_loop(self) -> None:
        """Waits for the room to close. Uvicorn's own loop wakes ten times a second."""
        await asyncio.to_thread(self._closed.wait)
