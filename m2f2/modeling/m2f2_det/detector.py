"""The detector: the encoder, the forgery prompt and the bridge adapter, fused into one logit."""

import torch
from torch import Tensor, nn

from m2f2.config.model import DetectorConfig
from m2f2.modeling.layers import COSINE_LOGIT_SCALE, build_conv_block, resize_maps
from m2f2.modeling.m2f2_det.bridge import BridgeAdapter
from m2f2.modeling.m2f2_det.encoder import Encoder
from m2f2.modeling.m2f2_det.forgery_prompt import ForgeryPrompt
from m2f2.modeling.outputs import DetectorOutput, ImageTowerOutput


class Detector(nn.Module):
    def __init__(
        self,
        encoder: Encoder | None,
        prompt: ForgeryPrompt | None,
        bridge: BridgeAdapter | None,
        config: DetectorConfig,
    ):
        super().__init__()
        self.encoder, self.prompt, self.bridge = encoder, prompt, bridge
        self.attention_offset, hidden_size = config.prompt.offset if config.prompt else 0.0, config.hidden_size
        in_channels = (encoder.channels[-1] if encoder else 0) + (config.bridge.hidden_size if config.bridge else 0)
        self.conv = nn.Sequential(
            build_conv_block(in_channels, hidden_size, 1), build_conv_block(hidden_size, hidden_size)
        )
        self.head = nn.Linear(hidden_size, 1)
        self.dense_head = nn.Conv2d(hidden_size, 1, 1) if config.dense_head else None
        self.feature_channels = [hidden_size, *(encoder.channels[:2] if encoder else [])]

    def forward(self, pixels: Tensor, tower_output: ImageTowerOutput) -> DetectorOutput:
        encoder_maps = self.encoder(pixels) if self.encoder else []
        maps = [resize_maps(last, tower_output.last.shape[-1]) for last in encoder_maps[-1:]]
        if self.bridge:
            maps.append(self.bridge(tower_output.intermediate, encoder_maps))
        fused, attention_logits = torch.cat(maps, 1), None
        if self.prompt:
            cosine = self.prompt(tower_output)
            fused, attention_logits = fused * (self.attention_offset + cosine), COSINE_LOGIT_SCALE * cosine
        features = self.conv(fused)
        pooled = features.mean((2, 3))
        dense_logits = self.dense_head(features) if self.dense_head else None
        return DetectorOutput(
            self.head(pooled)[:, 0], pooled, [features, *encoder_maps[:2]], attention_logits, dense_logits
        )
