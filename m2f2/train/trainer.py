"""The training loop."""

import json
import logging
import math
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import cv2
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from m2f2.checkpoint.io import CheckpointConfig, save_checkpoint
from m2f2.config.training import STAGES
from m2f2.errors import TrainingError
from m2f2.train.distributed import get_local_process_count
from m2f2.train.engine import Engine
from m2f2.train.optimizer import build_scheduler
from m2f2.train.run_directory import RunDirectory, TrainerState
from m2f2.train.stages.base import Record, Stage
from m2f2.utils.files import write_text
from m2f2.utils.progress import console, create_progress_bar

logger = logging.getLogger(__name__)
LOG_INTERVAL_SECONDS = 30  # applies if standard error is not a terminal
MAX_DEFAULT_WORKER_COUNT = 16


def _initialize_worker(_: int) -> None:
    cv2.setNumThreads(0)


class Trainer:
    def __init__(self, stage: Stage, accelerator: Accelerator, run: RunDirectory):
        self.stage, self.accelerator, self.run, self.config = stage, accelerator, run, stage.config
        self.engine = Engine(accelerator, stage)
        step_size = self.config.batch_size * self.config.gradient_accumulation_steps * accelerator.num_processes
        self.total_steps = self.config.steps or math.ceil(self.config.epochs * stage.epoch_size / step_size)

    def fit(self) -> TrainerState:
        stage, state, is_main = self.stage, self.run.read_state(), self.accelerator.is_main_process
        if state.step:
            self.engine.load_state(self.run.get_state_directory(state.step))
        elif stage.name in stage.bundle.stages:
            state = replace(state, initial=stage.aggregate_metrics(self._collect_validation_records()))
        scheduler = build_scheduler(self.engine.base_optimizer, self.config, self.total_steps, state.step)
        batches = self._iterate_training_batches(state.step)
        stage.set_training_mode()
        writer = SummaryWriter(self.run.path / "tensorboard", purge_step=state.step + 1) if is_main else None
        last_log_time, recent_losses = time.monotonic(), []
        with create_progress_bar(is_main) as progress_bar:
            task = progress_bar.add_task(stage.name, total=self.total_steps, completed=state.step)
            for step in range(state.step + 1, self.total_steps + 1):
                recent_losses.append(loss := self._run_step(step, batches))
                scheduler.step()
                progress_bar.update(task, advance=1, description=f"{stage.name}  loss {loss:.3f}")
                label, scalars = f"{stage.name} {step}/{self.total_steps}", {"train/loss": loss}
                if is_main and not console.is_terminal and time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS:
                    logger.info("%s  loss %.3f", label, sum(recent_losses) / len(recent_losses))
                    last_log_time, recent_losses = time.monotonic(), []
                if step % self.config.save_every == 0 or step == self.total_steps:
                    state, metrics = self._validate_and_save(state, step)
                    numeric = {name: value for name, value in metrics.items() if isinstance(value, float)}
                    scalars |= {f"val/{name}": value for name, value in numeric.items()}
                    if is_main:
                        logger.info("%s  %s", label, " ".join(f"{name} {value:.3f}" for name, value in numeric.items()))
                for name, value in scalars.items() if writer else ():
                    writer.add_scalar(name, value, step)  # type: ignore[union-attr]
        if writer:
            writer.close()
            self.run.write_summary(state)
        self.accelerator.wait_for_everyone()
        return state

    def _load_batches(self, dataset: Any, index_batches: Iterable[list[int]]) -> Iterator[Any]:
        device, worker_count = self.accelerator.device, self.stage.train_config.num_workers
        if worker_count is None:  # on a CPU, workers would compete with the model for cores
            cores_per_process = (os.cpu_count() or 1) // get_local_process_count()
            worker_count = 0 if device.type == "cpu" else min(MAX_DEFAULT_WORKER_COUNT, max(0, cores_per_process - 1))
        loader = DataLoader(
            dataset,
            batch_sampler=index_batches,
            num_workers=worker_count,
            collate_fn=self.stage.get_collate_function(),
            pin_memory=device.type == "cuda",
            worker_init_fn=_initialize_worker,
        )
        return (send_to_device(batch, device, non_blocking=device.type == "cuda") for batch in loader)

    def _iterate_training_batches(self, completed_steps: int) -> Iterator[tuple[int, Any]]:
        """Yield (global batch index, batch). Any number of processes and accumulation steps sees the same batches."""
        size, process_count = self.config.batch_size, self.accelerator.num_processes
        batches_per_step = self.config.gradient_accumulation_steps * process_count
        start = completed_steps * batches_per_step + self.accelerator.process_index
        batch_indices = range(start, self.total_steps * batches_per_step, process_count)
        index_batches = (list(range(index * size, (index + 1) * size)) for index in batch_indices)
        return zip(batch_indices, self._load_batches(self.stage.training_dataset, index_batches), strict=True)

    def _run_step(self, step: int, batches: Iterator[tuple[int, Any]]) -> float:
        micro_step_count, total_loss = self.config.gradient_accumulation_steps, 0.0
        for _ in range(micro_step_count):
            batch_index, batch = next(batches)
            torch.manual_seed(self.stage.train_config.seed * 1_000_003 + batch_index)
            with self.accelerator.accumulate(self.engine.wrapped_module):
                loss = self.stage.training_step(self.engine.wrapped_module, batch)
                self.engine.backward_and_step(loss)
            # Reading the loss waits for the device, so it comes after the backward pass has been queued.
            total_loss += self.accelerator.reduce(loss.detach().float(), "mean").item() / micro_step_count
        if not math.isfinite(total_loss):
            raise TrainingError(f"The loss is {total_loss} at step {step}. The last checkpoint is kept. Lower `lr`.")
        return total_loss

    @torch.no_grad()
    def _collect_validation_records(self) -> list[Record]:
        """ZeRO-3 requires equal batch counts on all processes, so a process without data repeats item 0."""
        size, count = 2 * self.config.batch_size, len(self.stage.validation_dataset)
        offset = size * self.accelerator.process_index
        starts = range(offset, count + offset, size * self.accelerator.num_processes)
        index_batches = [list(range(start, min(start + size, count))) for start in starts]
        batches = self._load_batches(self.stage.validation_dataset, [indices or [0] for indices in index_batches])
        self.stage.module.eval()
        records: list[tuple[int, Record]] = []
        with torch.compiler.set_stance("force_eager"):
            for indices, batch in zip(index_batches, batches, strict=True):
                records += zip(indices, self.stage.validation_step(self.engine.wrapped_module, batch), strict=False)
        self.stage.set_training_mode()
        return [record for _, record in sorted(gather_object(records), key=lambda pair: pair[0])]

    def _validate_and_save(self, previous: TrainerState, step: int) -> tuple[TrainerState, Record]:
        """The trainer state is written last, so a run that is killed during the save repeats it."""
        records = self._collect_validation_records()
        self.stage.calibrate(records)
        metrics = self.stage.aggregate_metrics(records) | {"samples": len(records)}
        is_best = not previous.best or metrics["score"] >= previous.best["score"]
        state = replace(previous, step=step, best_step=step, best=metrics) if is_best else replace(previous, step=step)
        try:
            if is_best:
                self._save_model(records)
            self.engine.save_state(self.run.get_state_directory(step))
            self.accelerator.wait_for_everyone()
            if self.accelerator.is_main_process:
                self.run.commit_state(state)
        except OSError as error:
            raise TrainingError(
                f"Failed to write the checkpoint for step {step} to {self.run.path}: {error.strerror}. "
                f"Rerun the command to resume from step {previous.step}."
            ) from error
        return state, metrics

    def _save_model(self, records: list[Record]) -> None:
        stage, bundle = self.stage, self.stage.bundle
        tensors = bundle.get_state_dict() | {
            stage.checkpoint_prefix + k: t for k, t in self.engine.gather_state_dict().items()
        }
        assert bundle.calibration is not None
        config = CheckpointConfig(
            stages=tuple(name for name in STAGES if name in (*bundle.stages, stage.name)),
            calibration=bundle.calibration,
            scene_calibration=bundle.scene_calibration,
            model=bundle.config,
        )
        if self.accelerator.is_main_process:
            for directory in (self.run.path, self.run.output_directory):
                save_checkpoint(directory, config, tensors)
            write_text(self.run.path / "validation.json", json.dumps(records))
