"""The interface between a stage and the trainer."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor, nn
from torch.utils.data import Dataset

from m2f2.checkpoint.bundle import ModelBundle
from m2f2.config.training import StageConfig, StageName, TrainConfig

Record = dict[str, Any]


class Stage(ABC):
    name: StageName
    config: StageConfig
    module: nn.Module  # passed to the optimizer and to DeepSpeed
    checkpoint_prefix = ""  # of the keys of `module` in the checkpoint
    training_dataset: Dataset[Any]  # infinite; an item depends only on its index
    validation_dataset: Any
    epoch_size: int

    def __init__(self, bundle: ModelBundle, train_config: TrainConfig):
        self.bundle, self.train_config = bundle, train_config

    @abstractmethod
    def get_trainable_modules(self) -> list[nn.Module]:
        """Return the submodules of `module` whose checkpointed parameters this stage trains."""

    @abstractmethod
    def get_collate_function(self) -> Any:
        """Return a picklable function from dataset items to a batch."""

    @abstractmethod
    def training_step(self, module: nn.Module, batch: Any) -> Tensor:
        """Return the loss. `module` is the distributed wrapper of `self.module`."""

    @abstractmethod
    def validation_step(self, module: nn.Module, batch: Any) -> list[Record]:
        """Return one JSON-serializable record for each item."""

    @abstractmethod
    def aggregate_metrics(self, records: list[Record]) -> Record:
        """Return the validation metrics. The checkpoint with the highest `score` is kept."""

    def calibrate(self, records: list[Record]) -> None:  # noqa: B027
        """Update the bundle's calibration. The trainer calls this before `aggregate_metrics`."""

    def set_training_mode(self) -> None:
        self.module.eval()
        for module in self.get_trainable_modules():
            module.train()
