import pytest
import torch
from helpers import make_face_image

from m2f2.train.dialogue_data import collate_dialogues, pack_sequences


def test_packed_row_has_the_losses_of_its_separate_sequences(tiny):
    explainer, _ = tiny.bundle.load_explainer(dtype=torch.float32)
    features = tiny.analyze(make_face_image()).faces[0].features
    texts = [([5, 6, 7, 8], [0, 0, 1, 1.0]), ([9, 10, 11], [0, 1, 1.0]), ([12, 13], [0, 1.0])]
    first, second, third = explainer(
        *collate_dialogues([pack_sequences(text, [], features) for text in texts])
    ).tolist()
    packed = explainer(*collate_dialogues([pack_sequences(texts[0], texts[1:], features)]))
    assert packed.item() == pytest.approx(first + (second + third) / 2, rel=1e-4)
