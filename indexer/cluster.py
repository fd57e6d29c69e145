"""Running a build's tasks on a Dask cluster, behind concurrent.futures.Executor."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

from cidx.core.errors import BadInput, BadRequest

P = ParamSpec("P")
T = TypeVar("T")

CONNECT_TIMEOUT_SECONDS = 5
FIRST_WORKER_TIMEOUT_SECONDS = 60
# A Dask worker has several threads, and a process has one decoder for each machine.
_task_lock = threading.Lock()


def _execute_task(request: bytes) -> bytes:
    """Run the pickled `request`. Tasks and results are bytes, which Dask neither scans for keys nor has to measure."""
    function, arguments, options = pickle.loads(request)
    with _task_lock:
        return pickle.dumps(function(*arguments, **options), pickle.HIGHEST_PROTOCOL)


class _RemoteFuture(Future[T]):
    def __init__(self, remote: Any, address: str) -> None:
        super().__init__()
        self._remote, self._address = remote, address

    def done(self) -> bool:
        return bool(self._remote.done())

    def cancel(self) -> bool:
        self._remote.release()
        return True

    def result(self, timeout: float | None = None) -> T:
        from distributed import KilledWorker

        try:
            value: T = pickle.loads(self._remote.result(timeout))
        except KilledWorker as error:
            raise BadInput(
                "several consecutive workers died while processing it; memory may have run out"
            ) from error
        except (CancelledError, OSError) as error:
            raise _make_connection_lost_error(self._address) from error
        finally:
            self._remote.release()
        return value


class _DaskExecutor(Executor):
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address

    def submit(self, function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> Future[T]:
        if self._client.status != "running":
            raise _make_connection_lost_error(self._address)
        request = pickle.dumps((function, arguments, options), pickle.HIGHEST_PROTOCOL)
        return _RemoteFuture(self._client.submit(_execute_task, request, pure=False), self._address)


def _make_connection_lost_error(address: str) -> BadRequest:
    return BadRequest(f"{address}: lost the connection to the Dask scheduler; build again to index the rest")


@contextmanager
def cluster_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor for `build` on the Dask scheduler at `address`, and its worker count.

    The workers need the same cidx version and the same file paths.
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise BadRequest("--scheduler needs Dask; install it with: pip install distributed") from error
    connect: Any = Client
    with ExitStack() as stack:
        # Dask logs a traceback for each failure that is reported here in one line.
        log = logging.getLogger("distributed.client")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        try:
            client = stack.enter_context(
                connect(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise BadRequest(f"{address}: no Dask scheduler answers there ({error})") from error
        yield _DaskExecutor(client, address), _count_workers(client, address)


def _count_workers(client: Any, address: str) -> int:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_TIMEOUT_SECONDS)
    except TimeoutError as error:
        raise BadRequest(f"{address}: the Dask cluster has no workers") from error

    def get_installed_version() -> str:
        """Return the cidx version. Nested so that it is pickled by value: a worker may lack this module."""
        return str(import_module("cidx").__version__)

    expected_version = get_installed_version()
    versions = client.run(get_installed_version, on_error="return")
    for worker, version in versions.items():
        if version != expected_version and not isinstance(version, OSError):  # OSError: the worker just died
            raise BadRequest(f"{address}: worker {worker} needs cidx {expected_version}, and has: {version}")
    return len(versions)
