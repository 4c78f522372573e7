"""Answers about what is visible, from a vision-language model's own vision and without our adapter."""

import re
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor

from m2f2.config.model import BackboneConfig
from m2f2.modeling import backbones
from m2f2.modeling.mixed_precision import compute_in_float32
from m2f2.reporting.sentences import TEMPLATES
from m2f2.results import Pixels

MAX_NEW_TOKENS = 40
_RULES = TEMPLATES["describe"]
_QUOTED_TEXT = re.compile(r'["“][^"”]*["”]?')
_PROPER_NAME = re.compile(r"\b[A-Z][a-z]+(?: [A-Z]\.)? [A-Z][a-z]+|\b(?:is|be|as|like|named|called|of) [A-Z][a-z]+")


def is_permitted_description(text: str) -> bool:
    """Return whether `text` names nobody, and judges neither authenticity nor a sensitive trait.

    Writing in the picture may be quoted.
    """
    own_words = re.sub(r"^(?:The|A|An|This|Yes,?|No,?) ", "", _QUOTED_TEXT.sub("", text))
    return not (_PROPER_NAME.search(own_words) or re.search(rf"\b({_RULES['forbidden']})\b", own_words, re.IGNORECASE))


def remove_gender(text: str) -> str:
    for pattern, replacement in _RULES["neutral_words"].items():
        text = re.sub(rf'\b(?:{pattern})\b(?=(?:[^"]*"[^"]*")*[^"]*$)', replacement, text, flags=re.IGNORECASE)
    return text[:1].upper() + text[1:]


class Describer:
    """If `language_model` is this backbone's with unmerged LoRA, its frozen weights are shared instead of copied."""

    def __init__(self, backbone: BackboneConfig, language_model: Any, shares_weights: bool):
        self.device = language_model.device
        self.model = backbones.load_vision_language_model(backbone, torch.bfloat16)
        if shares_weights:
            frozen = {key.replace(".base_layer", ""): t for key, t in language_model.state_dict().items()}
            state = {k.replace("model.", "model.text_model.", 1): t for k, t in frozen.items() if "lora_" not in k}
            self.model.load_state_dict(state, strict=False, assign=True)
        if language_model.dtype != torch.bfloat16:
            compute_in_float32(self.model)
        self.model.to(self.device)
        self.processor = backbones.load_from_hub(transformers.AutoProcessor.from_pretrained, backbone)

    @torch.inference_mode()
    def encode_picture(self, pixels: Pixels) -> Tensor:
        """Return the T x D image tokens, for one view at the vision tower's resolution."""
        image_processor = self.processor.image_processor
        inputs = image_processor(
            [[Image.fromarray(pixels)]],
            do_image_splitting=False,
            size=image_processor.max_image_size,
            return_tensors="pt",
        ).to(self.device)
        return self.model.get_image_features(inputs.pixel_values, inputs.pixel_attention_mask).pooler_output[0]

    @torch.inference_mode()
    def answer_question(self, image_tokens: Tensor, question: str) -> str:
        """Return one sentence, or an empty string if it is not permitted."""
        processor, tokenizer = self.processor, self.processor.tokenizer
        image = processor.fake_image_token + processor.global_image_tag + processor.image_token * len(image_tokens)
        messages = [{"role": "user", "content": f"{image}{processor.fake_image_token}\ue000"}]
        head, tail = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True).split("\ue000")
        segments = ((head, False), (_RULES["prompt"].format(question=" ".join(question.split())), True), (tail, False))
        token_ids = [
            token_id
            for text, is_user_text in segments
            for token_id in tokenizer(text, add_special_tokens=False, split_special_tokens=is_user_text).input_ids
        ]
        input_ids = torch.tensor([token_ids], device=self.device)
        embeddings = self.model.model.inputs_merger(
            input_ids, self.model.get_input_embeddings()(input_ids), image_tokens
        )
        output = self.model.generate(
            inputs_embeds=embeddings,
            attention_mask=torch.ones_like(input_ids),
            max_new_tokens=MAX_NEW_TOKENS,
            do_sample=False,
            eos_token_id=[tokenizer.eos_token_id, *tokenizer.convert_tokens_to_ids([".", '."'])],
        )
        text = str(tokenizer.decode(output[0], skip_special_tokens=True)).strip()
        # A one-word answer may be a name, unless the vocabulary has that word in lower case.
        word = re.fullmatch(r"([A-Z][a-z]+)\.?", text)
        is_bare_name = word and len(tokenizer.tokenize(f" {word[1].lower()}")) > 1
        return remove_gender(text) if is_permitted_description(text) and not is_bare_name else ""
