import pytest
import torch
import transformers

from m2f2.config.profile import load_profile
from m2f2.modeling import backbones
from m2f2.modeling.factory import build_localizer, build_model
from m2f2.modeling.pretrained import get_checkpoint_state_dict, get_checkpointed_parameters

VARIANTS = {
    "complete": [],
    "encoder only": ["model.detector.prompt=null", "model.detector.bridge=null"],
    "no bridge": ["model.detector.bridge=null"],
    "no encoder": ["model.detector.encoder=null"],
    "general tokens only": ["model.detector.prompt={specific_tokens: 0, layer_tokens: 0}"],
    "as in the paper": [
        "model.tower.family=clip",
        "model.detector.encoder={library: efficientnet-pytorch, name: efficientnet-b0, pretrained: false}",
        "model.detector.encoder.options={width_coefficient: 0.1, depth_coefficient: 0.1}",
        "model.detector.prompt={}",
    ],
}
PIXELS = torch.rand(4, 3, 32, 32, generator=torch.Generator().manual_seed(1))


def make_model(*overrides):
    torch.manual_seed(0)
    return build_model(load_profile("tiny", overrides).model, torch.float32, load_pretrained=True)


def find_parameters_without_gradient(module):
    return [name for name, p in get_checkpointed_parameters(module).items() if p.grad is None or not p.grad.any()]


@pytest.mark.parametrize("overrides", VARIANTS.values(), ids=VARIANTS)
def test_every_detector_parameter_gets_a_gradient(overrides):
    model = make_model("model.detector.dense_head=false", *overrides)
    model.detector.train()
    model(PIXELS).detector.logit.square().sum().backward()
    assert not find_parameters_without_gradient(model.detector)


def test_checkpoint_has_the_adapters_and_no_pretrained_weights():
    keys = {key for key in get_checkpoint_state_dict(make_model()) if ".backbone." in key}
    assert len(keys) == 3 * 6 * 2 + 2 * 2 * 2  # LoRA A and B in 3 x 6 linear layers; 2 x 2 LayerNorms
    assert all("lora_" in key or "layer_norm" in key for key in keys)


def test_merging_the_tower_adapters_preserves_the_output():
    model = make_model()
    unadapted = model.tower(PIXELS).last
    for parameter in get_checkpointed_parameters(model.tower).values():
        parameter.data += 0.05 * torch.randn_like(parameter)
    expected = model.tower(PIXELS).last
    model.tower.lora.merge_into_backbone()
    assert not torch.allclose(expected, unadapted, atol=1e-2)
    assert torch.allclose(model.tower(PIXELS).last, expected, atol=1e-4)


def test_score_is_independent_of_the_batch():
    model = make_model()
    batched = model(PIXELS).detector.logit
    assert torch.allclose(batched, torch.cat([model(image[None]).detector.logit for image in PIXELS]), atol=1e-6)
    assert len(batched.unique()) == 4


def test_bridge_is_checkpointed_and_its_output_varies():
    model = make_model("model.detector.encoder=null")
    assert model.detector.bridge(model.tower(PIXELS).intermediate, []).std(0).mean() > 0.01
    assert any(key.startswith("detector.bridge.blocks.3") for key in get_checkpoint_state_dict(model))


@pytest.mark.parametrize("name", ["general_tokens", "layer_tokens", "specific_mlp.2.bias"])
def test_prompt_tokens_affect_the_score(name):
    model = make_model()
    before = model(PIXELS).detector
    parameter = model.detector.prompt.get_parameter(name)
    parameter.data += torch.randn_like(parameter)
    after = model(PIXELS).detector
    assert not torch.equal(before.logit, after.logit)
    assert not torch.allclose(before.attention_logits, after.attention_logits)


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_towers_match_the_transformers_forward_pass(family):
    config = load_profile("tiny", [f"model.tower.family={family}"]).model.tower
    text_tower, image_tower = (
        backbones.load_text_tower(config, torch.float32),
        backbones.load_image_tower(config, torch.float32),
    )
    text_output = text_tower.backbone(torch.tensor([text_tower.tokenizer("forged face").input_ids]))
    expected_text = text_output.text_embeds if family == "clip" else text_output.pooler_output
    assert torch.allclose(text_tower.embed_text("forged face"), expected_text, atol=1e-5)
    processor = transformers.CLIPImageProcessor() if family == "clip" else transformers.SiglipImageProcessor()
    mean, std = (torch.tensor(values)[:, None, None] for values in (processor.image_mean, processor.image_std))
    hidden_states = image_tower.backbone((PIXELS - mean) / std, output_hidden_states=True).hidden_states
    assert torch.allclose(
        image_tower(PIXELS).intermediate[1].flatten(2).transpose(1, 2), hidden_states[2][:, -16:], atol=1e-2
    )


@pytest.mark.parametrize("use_detector_features", [False, True])
def test_every_localizer_parameter_gets_a_gradient(use_detector_features):
    model = make_model(f"model.localizer.use_detector_features={use_detector_features}")
    model.localizer = build_localizer(model, load_pretrained=True).train()
    output = model(PIXELS).localizer
    (output.distance.sum() + sum(logits.square().sum() for logits in output.class_logits)).backward()
    assert not find_parameters_without_gradient(model.localizer)
    assert [maps.shape[1] for maps in output.score_maps] == [2, 6, 9, 18]
