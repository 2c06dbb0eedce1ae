"""Where runs are made: in local workers, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from glow.errors import GlowError, require_extra
from glow.processes import end_all


@dataclass(frozen=True)
class Pool:
    executor: Executor
    size: int


@contextmanager
def open_pool(workers: int, scheduler: str | None = None) -> Iterator[Pool]:
    if scheduler is None:
        threads = ThreadPoolExecutor(workers)
        try:
            yield Pool(threads, workers)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            end_all()
        return
    require_extra("distributed", "dask")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise GlowError(f"Cannot reach a Dask scheduler at {scheduler}.") from None
    with client:
        # Not pure: two runs with the same arguments are two samples.
        yield Pool(client.get_executor(pure=False), max(workers, sum(client.nthreads().values())))
