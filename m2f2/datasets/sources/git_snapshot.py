"""Read files from one commit of a local git clone, without a checkout."""

import subprocess
from pathlib import Path
from typing import Self

from m2f2.errors import InputError


class GitSnapshot:
    """The clone of `owner/name` is `clones_directory/owner+name`, or its subdirectory `repo`. It may be bare."""

    def __init__(self, clones_directory: Path, repository: str, commit: str):
        root = clones_directory / repository.replace("/", "+")
        candidates = (root / ".git", root, root / "repo/.git", root / "repo")
        git_directory = next((path for path in candidates if (path / "HEAD").is_file()), None)
        if git_directory is None:
            raise InputError(f"no clone of {repository} at {root}")
        git = ["git", "--git-dir", str(git_directory)]
        listing = subprocess.run([*git, "ls-tree", "-r", "-z", commit], capture_output=True)
        if listing.returncode:
            raise InputError(f"the clone of {repository} does not contain commit {commit}")
        entries = (entry.split("\t", 1) for entry in listing.stdout.decode(errors="replace").split("\0") if entry)
        self.repository, self._blob_ids = repository, {path: metadata.split()[2] for metadata, path in entries}
        self._process = subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def read_bytes(self, path: str) -> bytes:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        if path in self._blob_ids:
            stdin.write(f"{self._blob_ids[path]}\n".encode())
            stdin.flush()
            if (header := stdout.readline().split())[-1] != b"missing":
                return stdout.read(int(header[2]) + 1)[:-1]
        raise InputError(f"the clone of {self.repository} does not contain {path}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
