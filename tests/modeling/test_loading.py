"""The real loaders, on small checkpoints in each library's own format."""

import json
from importlib.util import find_spec

import open_clip
import pytest
import timm
import torch
import transformers
import yaml
from efficientnet_pytorch import EfficientNet
from helpers import make_face_image, run_cli
from safetensors.torch import load_file, save_file

import m2f2
from m2f2.config.model import BackboneConfig
from m2f2.config.profile import load_profile
from m2f2.errors import ModelError
from m2f2.modeling import backbones
from m2f2.modeling.decoder import Decoder
from m2f2.modeling.factory import build_explainer, build_model
from m2f2.modeling.hifi_net.hrnet import HRNet

TINY = load_profile("tiny").model
CPU = torch.device("cpu")
RESNET = {
    "embed_dim": 8,
    "vision_cfg": {"image_size": 32, "layers": [1, 1, 1, 1], "width": 8, "head_width": 8, "patch_size": None},
    "text_cfg": {"context_length": 16, "vocab_size": 49408, "width": 8, "heads": 2, "layers": 1},
}


def save_model(model, directory):
    model.save_pretrained(directory)
    transformers.ByT5Tokenizer().save_pretrained(directory)
    return directory


def make_clip_config():
    sizes = TINY.tower.sizes
    halves = {f"{half}_config": sizes[half] | {"num_hidden_layers": 3} for half in ("vision", "text")}
    return transformers.CLIPConfig(projection_dim=16, **halves)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return save_model(
        backbones.load_language_model(TINY.explainer, torch.float32, CPU, None)[0], tmp_path_factory.mktemp("llama")
    )


@pytest.fixture(scope="module")
def with_stored_llama(trained, llama, tmp_path_factory):
    """The trained tiny model, its language model now read from a directory."""
    directory = tmp_path_factory.mktemp("stored")
    config = json.loads((trained / "config.json").read_text())
    config["model"]["explainer"]["language_model"] = {"name": str(llama)}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "model.safetensors").write_bytes((trained / "model.safetensors").read_bytes())
    return directory


def test_clip_and_efficientnet_state_dicts_load(tmp_path):
    clip = transformers.CLIPModel(make_clip_config())
    options = {"width_coefficient": 0.1, "depth_coefficient": 0.1}
    net = EfficientNet.from_name("efficientnet-b0", **options)
    torch.save({f"module.{name}": tensor for name, tensor in net.state_dict().items()}, tmp_path / "b0.pth")
    overrides = [
        f"model.tower.name={save_model(clip, tmp_path / 'clip')}",
        "model.tower.sizes=null",
        "model.tower.family=clip",
    ]
    overrides += [
        f"model.detector.encoder={{library: efficientnet-pytorch, name: efficientnet-b0, options: {options}}}"
    ]
    overrides += [f"model.detector.encoder.pretrained={tmp_path / 'b0.pth'}"]
    model = build_model(load_profile("tiny", overrides).model, torch.float32, load_pretrained=True)
    assert torch.equal(model.tower.backbone.visual_projection.weight, clip.visual_projection.weight)
    assert torch.equal(model.detector.prompt.text_tower.backbone.text_projection.weight, clip.text_projection.weight)
    assert torch.equal(model.detector.encoder.net._conv_stem.weight, net._conv_stem.weight)


def test_open_clip_resnet_loads_and_guides_the_localizer(trained, manifest, tmp_path):
    clip = open_clip.CLIP(**RESNET)
    save_file(clip.state_dict(), tmp_path / "open_clip_model.safetensors")
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": RESNET}))
    assert torch.equal(
        backbones.load_clip_resnet(BackboneConfig(name=f"local-dir:{tmp_path}"))[0].conv1.weight,
        clip.visual.conv1.weight,
    )
    overrides = [f"--set=model.localizer.clip={{name: 'local-dir:{tmp_path}'}}", "--set=model.localizer.size=64"]
    run_cli(
        "train", "localizer", "--data", manifest, "--init", trained / "stage1", "--out", tmp_path / "run", *overrides
    )
    assert m2f2.load(tmp_path / "run").analyze(make_face_image()).faces[0].mask.shape == (32, 32)


@pytest.mark.parametrize("quantize", [None, "4bit"] if find_spec("bitsandbytes") else [None])
def test_llava_provides_the_language_model_and_the_projector(quantize, tmp_path):
    torch.manual_seed(0)
    text = transformers.LlamaConfig(**TINY.explainer.language_model.sizes)
    llava = transformers.LlavaForConditionalGeneration(
        transformers.LlavaConfig(vision_config=make_clip_config().vision_config, text_config=text)
    )
    overrides = [f"model.explainer.language_model={{name: {tmp_path}}}", "model.explainer.llava=true"]
    llava.save_pretrained(tmp_path)
    transformers.LlamaTokenizer().save_pretrained(tmp_path)  # LLaVA's own kind
    model = build_model(load_profile("tiny", overrides).model, torch.float32, load_pretrained=True)
    explainer, _ = build_explainer(model, CPU, torch.float32, quantize)
    assert torch.equal(explainer.visual_projector[2].weight, llava.model.multi_modal_projector.linear_2.weight)
    ids = torch.tensor([[5, 6, 7]])
    actual, expected = explainer.backbone(ids).logits, llava(ids).logits
    assert (actual - expected).norm() / expected.norm() < (0.35 if quantize else 1e-5)


def test_missing_or_incomplete_backbone_is_an_error(llama, tmp_path):
    with pytest.raises(ModelError, match=r"Cannot load the backbone .* local directory"):
        backbones.load_pretrained(transformers.LlamaForCausalLM, BackboneConfig(name=str(tmp_path)), torch.float32)
    with pytest.raises(ModelError, match=r"missing_keys=model\.layers\.2"):
        backbones.load_pretrained(
            transformers.LlamaForCausalLM, BackboneConfig(name=str(llama)), torch.float32, num_hidden_layers=3
        )


@pytest.mark.skipif(not find_spec("bitsandbytes"), reason="needs bitsandbytes")
@pytest.mark.parametrize(("quantize", "layer"), [("4bit", "Linear4bit"), ("8bit", "Linear8bitLt")])
def test_quantization_affects_only_the_language_model(quantize, layer, with_stored_llama, tiny):
    assistant = m2f2.load(with_stored_llama, "cpu", quantize)
    report = assistant.analyze(make_face_image())
    assert report.p_fake == tiny.analyze(make_face_image()).p_fake
    assert assistant.chat(report).ask("Do the person's eyes look real/fake?").topic == "eyes"
    assert layer in {type(module).__name__ for module in assistant.load_chat_model().explainer.modules()}


@pytest.mark.skipif(not find_spec("bitsandbytes"), reason="needs bitsandbytes")
def test_qlora_trains_the_adapters(with_stored_llama, manifest, tmp_path):
    run_cli("train", "stage3", "--data", manifest, "--init", with_stored_llama, "--out", tmp_path, "--quantize", "4bit")
    before, after = (load_file(directory / "model.safetensors") for directory in (with_stored_llama, tmp_path))
    assert before.keys() == after.keys()
    assert all(not torch.equal(before[name], after[name]) for name in after if "lora_" in name and "explainer" in name)


def test_exported_model_has_the_same_logits(trained, tiny, manifest, tmp_path):
    run_cli("export", "--model", trained, "--out", tmp_path / "hub")
    merged, face = m2f2.load(tmp_path / "hub", "cpu"), tiny.analyze(make_face_image()).faces[0]
    prompt = tiny.load_chat_model().prompt_builder.encode_prompt(face, [], "is it fake?", 0)
    actual, expected = (
        Decoder(assistant.bundle.load_explainer(dtype=torch.float32)[0], [face.features]).append_tokens([prompt])
        for assistant in (tiny, merged)
    )
    assert torch.allclose(actual, expected, atol=0.02)
    assert not any("lora_" in name for name in merged.bundle.explainer_state)
    assert yaml.safe_load((tmp_path / "hub/README.md").read_text().split("---")[1])["library_name"] == "m2f2"
    assert len({path.stat().st_mode for path in (tmp_path / "hub").rglob("*.*")}) == 1
    with pytest.raises(m2f2.M2F2Error, match="lora_rank is null"):
        run_cli("train", "stage3", "--data", manifest, "--init", tmp_path / "hub", "--out", tmp_path / "run")


def test_paper_hrnet_takes_the_last_stage_of_hrnet_w18():
    source, hrnet = timm.create_model("hrnet_w18").stage4, HRNet(load_profile("paper").model.localizer)
    hrnet.load_timm_stage(source)
    maps = torch.randn(1, 72, 4, 4)
    assert torch.allclose(hrnet.eval().stages[2].branches[2](maps), source.eval()[2].branches[2](maps), atol=1e-4)
    assert torch.equal(hrnet.stages[1].fuse_layers["3_0"][0].weight, source[1].fuse_layers[0][3][0].weight)
