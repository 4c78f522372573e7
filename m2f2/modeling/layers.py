"""Building blocks that several networks share."""

import torch.nn.functional as F
from torch import Tensor, nn

CLIP_MEAN_STD = ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
COSINE_LOGIT_SCALE = 10


def to_float_pixels(images: Tensor) -> Tensor:
    """Convert B x S x S x 3 uint8 to B x 3 x S x S floats in 0..1, in channels-last memory format."""
    return images.permute(0, 3, 1, 2) / 255


def normalize_pixels(pixels: Tensor, mean: tuple[float, ...], std: tuple[float, ...]) -> Tensor:
    return (pixels - pixels.new_tensor(mean)[:, None, None]) / pixels.new_tensor(std)[:, None, None]


def resize_maps(maps: Tensor, size: int) -> Tensor:
    """Resize B x C x H x H to B x C x `size` x `size`, by average pooling or bilinear interpolation."""
    if maps.shape[-1] <= size:
        return maps if maps.shape[-1] == size else F.interpolate(maps, size, mode="bilinear")
    if maps.device.type == "mps" and maps.shape[-1] % size:  # MPS pools only by integer factors
        return F.adaptive_avg_pool2d(maps.cpu(), size).to(maps.device)
    return F.adaptive_avg_pool2d(maps, size)


def build_conv_block(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, activation: bool = True
) -> nn.Sequential:
    conv = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True) if activation else nn.Identity())


def build_mlp(in_features: int, hidden_size: int, out_features: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_features, hidden_size), nn.GELU(), nn.Linear(hidden_size, out_features))


class FeatureProjection(nn.Module):
    """A 1 x 1 convolution on normalized backbone features, whose channel scales differ by orders of magnitude."""

    def __init__(self, in_channels: int, out_channels: int):
        super().__init__()
        self.norm = nn.BatchNorm2d(in_channels, affine=False)
        self.conv = nn.Conv2d(in_channels, out_channels, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.conv(self.norm(F.layer_norm(maps.permute(0, 2, 3, 1), maps.shape[1:2]).permute(0, 3, 1, 2)))


class Attention(nn.Module):
    """Multi-head attention from B x T x C queries to B x T' x C context."""

    def __init__(self, hidden_size: int, head_count: int):
        super().__init__()
        self.head_count = head_count
        self.query, self.value, self.out = (nn.Linear(hidden_size, hidden_size) for _ in range(3))
        self.key = nn.Linear(hidden_size, hidden_size, bias=False)  # softmax is invariant to a key bias

    def forward(self, queries: Tensor, context: Tensor) -> Tensor:
        projections = (self.query(queries), self.key(context), self.value(context))
        query, key, value = (tensor.unflatten(2, (self.head_count, -1)).transpose(1, 2) for tensor in projections)
        return self.out(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
