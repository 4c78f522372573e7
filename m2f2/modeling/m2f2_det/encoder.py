"""The deepfake encoder E_D. Both implementations return their last three feature maps, finest first."""

from typing import Any

import torch
from torch import Tensor, nn

from m2f2.modeling.layers import normalize_pixels

_IMAGENET_MEAN_STD = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class TimmEncoder(nn.Module):
    def __init__(self, net: Any):
        super().__init__()
        self.net = net
        self.channels: list[int] = net.feature_info.channels()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        maps = self.net(normalize_pixels(pixels, self.net.pretrained_cfg["mean"], self.net.pretrained_cfg["std"]))
        is_channels_last = getattr(self.net, "output_fmt", None) == "NHWC"
        return [m.permute(0, 3, 1, 2) for m in maps] if is_channels_last else list(maps)


class EfficientNetEncoder(nn.Module):
    """An `efficientnet-pytorch` model without its classifier."""

    def __init__(self, net: Any):
        super().__init__()
        self.net = net.eval()
        with torch.no_grad():
            self.channels = [maps.shape[1] for maps in self(torch.zeros(1, 3, 64, 64))]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(self.net.extract_endpoints(normalize_pixels(pixels, *_IMAGENET_MEAN_STD)).values())[-3:]


Encoder = TimmEncoder | EfficientNetEncoder
