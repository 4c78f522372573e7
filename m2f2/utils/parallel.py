"""An ordered thread-pool map over batches, with bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")
MAX_WORKER_COUNT = 4  # on a CPU; each worker holds a decoded image


def iterate_batches(items: Iterable[T], batch_size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, batch_size)), [])


def map_batches(
    function: Callable[[list[T]], list[R]],
    items: Iterable[T],
    batch_size: int,
    max_worker_count: int = MAX_WORKER_COUNT,
) -> Iterator[R]:
    """Apply `function` to batches of `items` concurrently, and yield the results in order.

    Decoding and face detection are single-threaded, so PyTorch's intra-op threads are divided among the workers.
    """
    batches = iterate_batches(items, batch_size)
    first_batches, thread_count = list(islice(batches, 2)), torch.get_num_threads()
    if len(first_batches) < 2 or thread_count == 1:
        yield from chain.from_iterable(map(function, chain(first_batches, batches)))
        return
    worker_count = min(thread_count, max_worker_count)
    pool = ThreadPoolExecutor(worker_count, initializer=_set_thread_count, initargs=(thread_count // worker_count,))
    futures: deque[Future[list[R]]] = deque()
    try:
        for batch in chain(first_batches, batches):
            futures.append(pool.submit(function, batch))
            if len(futures) > worker_count:
                yield from futures.popleft().result()
        while futures:
            yield from futures.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(thread_count)


def _set_thread_count(thread_count: int) -> None:
    torch.get_num_threads()  # triggers the thread's lazy initialization, which would override the next call
    torch.set_num_threads(thread_count)
