"""Parse a real-or-fake verdict from free text."""

import re

_FAKE = (
    r"fake[ds]?|deep-?fakes?|unreal(istic)?|(not|n.t)( look| seem)?( very)? realistic|inauthentic"
    r"|(computer|ai)[- ]generated|manipulat(ed|ion)|forge(d|ry)"
    r"|synthetic|doctored"
)
_REAL = r"real|authentic|genuine"  # excludes "realistic", which can describe a fake
_MENTION = re.compile(rf"(?:\b|(?=n.t ))(?:(?P<fake>{_FAKE})|{_REAL})\b")
_EITHER = re.compile(rf"\b({_FAKE}|{_REAL})\s*(/|\bn?or\b)\s*({_FAKE}|{_REAL})\b")
_NEGATED = re.compile(
    r"(\b(not|no(?!\s+(doubt|question|it|this|that)\b)|never|cannot|hardly)|n['\u2019]t)(\s+\w+){0,4}\s+$"
)
_UNSURE = re.compile(r"\b(unclear|unsure|inconclusive|uncertain|not sure|whether)\b")


def parse_verdict(text: str) -> str | None:
    """Return the first stated verdict, or None if there is none or the text expresses uncertainty."""
    text = text.lower()
    text = _EITHER.sub(lambda pair: pair[0] if _is_single_verdict(pair[0]) else " ", text)
    mention = _MENTION.search(text)
    if mention is None or _UNSURE.search(text, 0, mention.start()):
        return None
    negated = _NEGATED.search(text[: mention.start()].rpartition(" but ")[2])
    return "fake" if bool(mention["fake"]) != bool(negated) else "real"


def _is_single_verdict(pair: str) -> bool:
    return len({bool(mention["fake"]) for mention in _MENTION.finditer(pair)}) == 1
