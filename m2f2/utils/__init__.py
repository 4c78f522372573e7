"""Files, devices, concurrency, progress and packaged resources."""
