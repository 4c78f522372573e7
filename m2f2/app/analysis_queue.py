"""The queue through which the page and the API share the model."""

import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue

from m2f2.assistant import Assistant
from m2f2.inference.clips import FrameCallback
from m2f2.media.listing import is_still_image
from m2f2.results import Report
from m2f2.utils.devices import select_batching


@dataclass(frozen=True)
class _Job:
    path: Path
    on_frame: FrameCallback | None
    future: Future[Report] = field(default_factory=Future)


class AnalysisQueue:
    """Waiting photos are batched. Clips have their own worker, so that a long one does not delay the photos."""

    def __init__(self, assistant: Assistant):
        self.assistant = assistant
        self._photo_jobs: SimpleQueue[_Job] = SimpleQueue()
        self._clip_jobs: SimpleQueue[_Job] = SimpleQueue()
        photo_count = select_batching(assistant.bundle.device).file_count
        for jobs, batch_size in ((self._photo_jobs, photo_count), (self._clip_jobs, 1)):
            threading.Thread(target=self._process_jobs, args=(jobs, batch_size), daemon=True).start()

    def analyze_file(self, path: Path, name: str, on_frame: FrameCallback | None = None) -> Report:
        """Block until `path` is analyzed, and report it as `name`. An exception from `on_frame` ends the analysis."""
        job = _Job(path, on_frame)
        (self._photo_jobs if is_still_image(path) else self._clip_jobs).put(job)
        return replace(job.future.result(), file=name)

    def _process_jobs(self, jobs: SimpleQueue[_Job], batch_size: int) -> None:
        while True:
            batch = [jobs.get()]
            with suppress(Empty):
                while len(batch) < batch_size:
                    batch.append(jobs.get_nowait())
            self._run_batch(batch)

    def _run_batch(self, batch: list[_Job]) -> None:
        results: list[Report | Exception]
        try:
            results = list(self.assistant.analyze_many([job.path for job in batch], batch[0].on_frame))
        except Exception as error:  # passed to the waiting requests; the worker must keep running
            results = [error] * len(batch)
        for job, result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                job.future.set_exception(result)
            else:
                job.future.set_result(result)
