"""The directory of one stage within a run: its settings, its resumable state and its summary."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from m2f2.config.profile import diff_settings
from m2f2.config.training import StageName
from m2f2.errors import TrainingError, format_truncated_list
from m2f2.utils.files import write_json


@dataclass(frozen=True)
class TrainerState:
    """The data order, the random state and the learning rate are all functions of `step`."""

    step: int = 0
    best_step: int = 0
    best: dict[str, Any] = field(default_factory=dict)  # validation metrics at `best_step`
    initial: dict[str, Any] = field(default_factory=dict)  # validation metrics before a fine-tune


class RunDirectory:
    def __init__(self, output_directory: Path, stage: StageName):
        self.output_directory, self.path = output_directory, output_directory / stage

    @property
    def is_finished(self) -> bool:
        return (self.path / "summary.json").exists()

    def check_settings(self, settings: dict[str, Any]) -> None:
        path = self.path / "settings.json"
        if path.exists() and (changes := diff_settings(json.loads(path.read_bytes()), settings)):
            remedy = "Restore them, or choose a new --out."
            raise TrainingError(
                f"{self.path} was started with other settings ({format_truncated_list(changes)}). {remedy}"
            )

    def write_settings(self, settings: dict[str, Any]) -> None:
        write_json(self.path / "settings.json", settings)

    def read_state(self) -> TrainerState:
        path = self.path / "trainer_state.json"
        return TrainerState(**json.loads(path.read_bytes())) if path.exists() else TrainerState()

    def get_state_directory(self, step: int) -> Path:
        return self.path / f"state-{step}"

    def commit_state(self, state: TrainerState) -> None:
        """Record `state`, whose directory must be complete, and then delete the older state directories."""
        write_json(self.path / "trainer_state.json", asdict(state))
        self._delete_states(keep=self.get_state_directory(state.step))

    def write_summary(self, state: TrainerState) -> None:
        write_json(self.path / "summary.json", asdict(state))
        self._delete_states(keep=None)

    def _delete_states(self, keep: Path | None) -> None:
        for directory in self.path.glob("state-*"):
            if directory != keep:
                shutil.rmtree(directory)
        for temporary_path in (*self.path.glob(".partial-*"), *self.output_directory.glob(".partial-*")):
            temporary_path.unlink()
