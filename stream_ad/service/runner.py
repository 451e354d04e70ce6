"""Starts the roles, each in a thread, and stops them all when one fails or a signal comes."""

import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from socket import socket
from typing import Self

import structlog

from stream_ad.config import Register, Settings
from stream_ad.errors import StreamAdError
from stream_ad.service.http import listen, server_for, url_of
from stream_ad.service.learning import StoredLearner
from stream_ad.service.metrics import Metrics
from stream_ad.service.warm_up import warm_up
from stream_ad.service.worker import Worker
from stream_ad.storage.database import BusyError, Database, LostRaceError
from stream_ad.web.app import create_app
from stream_ad.web.context import Context

ROLES = ("worker", "learner", "web")
_IDLE_SECONDS = 0.1  # Between looks at the database. An answer has 2 s to take effect.

_log = structlog.get_logger()


class Service:
    """Enter it to claim the port and the database, then `start` it and `wait`."""

    def __init__(
        self, settings: Settings, register: Register, roles: Collection[str] = ROLES
    ) -> None:
        self._settings, self._register, self._roles = settings, register, roles
        self.database = Database(settings.database.url)
        self.url: str | None = None
        self.stopping = False  # Not an Event, whose lock a signal handler could deadlock on.
        self._ready = False
        self._listener: socket | None = None
        self._threads: list[threading.Thread] = []
        self._failure: StreamAdError | None = None

    def __enter__(self) -> Self:
        _check_register(self._register)
        with ExitStack() as stack:
            stack.enter_context(_on_signals(self.stop))
            if "web" in self._roles:
                self._listener = stack.enter_context(listen(self._settings.http, self.database))
                self.url = url_of(self._listener)
            stack.enter_context(self.database).open()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        with self._stack:
            for thread in self._threads:
                thread.join()

    def start(self) -> None:
        """Returns once ready, or stopping. Readings can be posted from the very beginning."""
        settings, database, metrics = self._settings, self.database, Metrics(self.database)
        if self._listener:
            context = Context(
                database, settings, self._register, metrics.registry, lambda: self._ready
            )
            self._serve(self._listener, context)
            _log.info("listening", url=self.url)
        for _ in warm_up(settings) if {"worker", "learner"} & set(self._roles) else ():
            if self.stopping:
                return
        if "worker" in self._roles:
            self.repeat("worker", Worker(database, settings, self._register, metrics).step)
        if "learner" in self._roles:
            self.repeat("learner", StoredLearner(database, settings).step)
        self._ready = True
        _log.info("ready", roles=sorted(self._roles), database=database.name)

    def wait(self) -> None:
        """Until a signal comes, or a role fails, whose error it then raises."""
        while not self.stopping:
            time.sleep(_IDLE_SECONDS)
        for thread in self._threads:
            thread.join()
        if self._failure:
            raise self._failure
        _log.info("stopped")

    def stop(self) -> None:
        """Each role finishes the step that it is in."""
        self.stopping, self._ready = True, False

    def repeat(self, role: str, step: Callable[[], bool]) -> None:
        """Call `step` in a thread until the service stops, with a rest whenever it is idle."""

        def loop() -> None:
            while not self.stopping:
                try:
                    if not step():
                        time.sleep(_IDLE_SECONDS)
                except LostRaceError as race:
                    _log.debug("another writer came first", on=str(race))
                except BusyError as error:
                    _log.warning("waiting for the database", cause=str(error))

        self._spawn(role, loop)

    def _serve(self, listener: socket, context: Context) -> None:
        server = server_for(create_app(context))

        def pass_on_stop() -> None:
            while not self.stopping:
                time.sleep(_IDLE_SECONDS)
            server.should_exit = True

        self._spawn("web", partial(server.run, [listener]))
        self._spawn("web", pass_on_stop)

    def _spawn(self, role: str, run: Callable[[], None]) -> None:
        def supervised() -> None:
            structlog.contextvars.bind_contextvars(role=role)
            try:
                run()
            except StreamAdError as error:
                self._failure = self._failure or error
            except BaseException as error:
                _log.exception("crashed")
                message = f"The {role} role crashed with {error!r}. The log has the traceback."
                self._failure = self._failure or StreamAdError(message)
            finally:
                self.stop()  # A service that lacks a role would look healthy and do nothing.

        self._threads.append(threading.Thread(target=supervised, name=role))
        self._threads[-1].start()


def _check_register(register: Register) -> None:
    """Refuse now the settings that would otherwise cost a meter its readings."""
    if not register.stores:
        register.spec("any")
    for store, site in register.stores.items():
        for meter in site.meters or ("main",):
            register.spec(store, meter)


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    numbers = (signal.SIGTERM, signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()  # Only it may set handlers.
    before = {number: signal.signal(number, lambda *_: stop()) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
