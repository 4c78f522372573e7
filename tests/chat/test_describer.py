import pytest

from m2f2.chat.describer import is_permitted_description, remove_gender


@pytest.mark.parametrize(
    "text",
    ["Yes, she is wearing glasses.", "Yes.", "An American flag hangs behind her.", 'The sign says "Real Estate".'],
)
def test_plain_description_is_permitted(text):
    assert is_permitted_description(text)


@pytest.mark.parametrize(
    "text",
    [
        "This is Grace Hopper.",
        "Grace Hopper is wearing a hat.",
        "He looks like Putin.",
        "The photo is real.",
        "An Asian woman is smiling.",
        "She is 60 years old.",
    ],
)
def test_name_verdict_or_sensitive_trait_is_withheld(text):
    assert not is_permitted_description(text)


def test_gender_is_removed_outside_quotations():
    assert (
        remove_gender('She holds her sign, which says "her man".')
        == 'The person holds their sign, which says "her man".'
    )
