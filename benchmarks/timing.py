"""Timers for the benchmarks."""

import statistics
import time


def time_call(function, *arguments):
    """Return the seconds that the call took, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def measure_median_seconds(function, repeat_count=5):
    function()  # warm-up
    return statistics.median(time_call(function)[0] for _ in range(repeat_count))
