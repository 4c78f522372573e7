"""The assembled HiFi-Net++ localizer."""

from torch import Tensor, nn

from m2f2.config.model import LocalizerConfig
from m2f2.modeling.hifi_net.classifier import HierarchicalClassifier
from m2f2.modeling.hifi_net.enhancer import ClipResNet, LanguageEnhancer
from m2f2.modeling.hifi_net.hrnet import HRNet
from m2f2.modeling.hifi_net.localization_head import LocalizationHead
from m2f2.modeling.hifi_net.stem import Stem
from m2f2.modeling.hifi_net.taxonomy import MethodTaxonomy
from m2f2.modeling.layers import FeatureProjection, build_conv_block, resize_maps
from m2f2.modeling.outputs import ImageTowerOutput, LocalizerOutput


class Localizer(nn.Module):
    def __init__(
        self,
        config: LocalizerConfig,
        image_size: int,
        clip: ClipResNet | None,
        visual_channels: list[int],
        aligned_size: int,
        detector_channels: list[int],
    ):
        super().__init__()
        self.image_size, self.clip, self.taxonomy = image_size, clip, MethodTaxonomy(config.tree)
        hidden_size, level_channels = config.hidden_size, config.branch_channels[::-1]
        self.stem = Stem(image_size, config.stem_channels, config.stem_stride)
        self.hrnet = HRNet(config)
        self.enhancer = LanguageEnhancer(visual_channels, aligned_size, hidden_size, self.taxonomy)
        # Eq. 5 concatenates these inputs before a 1 x 1 convolution, which equals a sum of projections.
        self.branch_projections = nn.ModuleList(nn.Conv2d(c, hidden_size, 1, bias=False) for c in level_channels)
        self.score_projections = nn.ModuleList(
            nn.Conv2d(c, hidden_size, 1, bias=False) for c in self.enhancer.node_counts
        )
        self.aligned_projection = FeatureProjection(aligned_size, hidden_size)
        self.detector_projections = nn.ModuleList(
            build_conv_block(channels, hidden_size, 1, activation=False)
            for channels in (detector_channels if config.use_detector_features else [])
        )
        self.head = LocalizationHead(hidden_size, config.embedding_size)
        classifier_channels = [hidden_size] * 4 if config.use_detector_features else level_channels
        self.classifier = HierarchicalClassifier(classifier_channels, self.taxonomy)

    def forward(self, pixels: Tensor, tower: ImageTowerOutput, detector_features: list[Tensor]) -> LocalizerOutput:
        pixels = resize_maps(pixels, self.image_size)
        visual, aligned = self.clip(pixels) if self.clip else ([tower.last, *tower.intermediate[::-1]], tower.aligned)
        branches = self.hrnet(self.stem(2 * pixels - 1))
        embeddings, score_maps = self.enhancer(visual, aligned)
        shared = self.aligned_projection(aligned)
        for projection, maps in zip(self.detector_projections, detector_features, strict=False):
            size = max(shared.shape[-1], maps.shape[-1])
            shared = resize_maps(shared, size) + resize_maps(projection(maps), size)
        fused = []
        for level, branch in enumerate(branches):
            scores = resize_maps(self.score_projections[level](score_maps[level]), embeddings[level].shape[-1])
            guidance = sum(resize_maps(maps, branch.shape[-1]) for maps in (shared, embeddings[level] + scores))
            fused.append(self.branch_projections[level](branch) + guidance)
        pyramid, embedding = self.head(fused)
        class_logits = self.classifier(pyramid if self.detector_projections else branches)
        distance = self.head.compute_distance(embedding)
        return LocalizerOutput(embedding, distance, distance / self.head.threshold, class_logits, score_maps)
