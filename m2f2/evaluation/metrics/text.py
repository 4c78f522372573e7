"""`pycocoevalcap`'s metrics, computed per question so that they can be resampled and grouped."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.spice import spice

from m2f2.errors import summarize_exception
from m2f2.evaluation.metrics.bootstrap import compute_mean
from m2f2.results import Array

Metric = Callable[[Array], Array]  # rows of weights over the questions -> the score under each row
_NO_JAVA = "Java is missing; install a Java runtime, such as the package default-jre-headless"
_NO_CORENLP = (
    "CoreNLP 3.6.0 is missing; with a network, run once: "
    "python -c 'from pycocoevalcap.spice.spice import Spice; Spice()'"
)


class TextMetrics:
    """Scores tokenized answers against fixed references. `skipped` maps each omitted metric to the reason."""

    def __init__(self, references: Sequence[Sequence[str]], use_java: bool):
        self.references = {index: list(texts) for index, texts in enumerate(references)}
        self.skipped: dict[str, str] = {}
        if not use_java or not shutil.which("java"):
            self.skipped = dict.fromkeys(("meteor", "spice"), _NO_JAVA if use_java else "left out by --no-java")
        elif not (Path(spice.__file__).parent / "lib" / "stanford-corenlp-3.6.0-models.jar").exists():
            self.skipped["spice"] = _NO_CORENLP
        self._meteor = None if "meteor" in self.skipped else Meteor()

    def __call__(self, answers: Sequence[str]) -> dict[str, Metric]:
        hypotheses = {index: [answer] for index, answer in enumerate(answers)}
        metrics = {"bleu_4": self._build_bleu_metric(answers)}
        for name, scorer in (("rouge_l", Rouge()), ("cider", Cider())):
            metrics[name] = partial(compute_mean, values=scorer.compute_score(self.references, hypotheses)[1])
        for name, compute_scores in (("meteor", self._compute_meteor), ("spice", self._compute_spice)):
            try:
                if name not in self.skipped:
                    metrics[name] = partial(compute_mean, values=compute_scores(hypotheses))
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                if name == "meteor" and self._meteor:
                    self._meteor.lock.release()  # otherwise its destructor deadlocks
                self.skipped[name] = (
                    f"its Java program failed ({summarize_exception(error)}); it was written for Java 8"
                )
        return metrics

    def _build_bleu_metric(self, answers: Sequence[str]) -> Metric:
        scorer = BleuScorer(n=4)
        for index, answer in enumerate(answers):
            scorer += (answer, self.references[index])
        counts = np.array(
            [
                [*c["correct"], *c["guess"], c["testlen"], min((abs(r - c["testlen"]), r) for r in c["reflen"])[1]]
                for c in scorer.ctest
            ],
            float,
        )

        def compute_bleu(weights: Array) -> Array:
            totals = weights @ counts
            precision = ((totals[:, :4] + 1e-15) / (totals[:, 4:8] + 1e-9)).prod(axis=1) ** 0.25
            return precision * np.exp(np.minimum(0, 1 - (totals[:, 9] + 1e-9) / (totals[:, 8] + 1e-15)))

        return compute_bleu

    def _compute_meteor(self, hypotheses: dict[int, list[str]]) -> Array:
        """METEOR pools its counts over the corpus, so the sentence scores are shifted to have that score as mean."""
        assert self._meteor is not None
        corpus_score, sentence_scores = self._meteor.compute_score(self.references, hypotheses)
        return np.array(sentence_scores) + corpus_score - np.mean(sentence_scores)

    def _compute_spice(self, hypotheses: dict[int, list[str]]) -> Array:
        with redirect_stdout(StringIO()):
            sentence_scores = spice.Spice().compute_score(self.references, hypotheses)[1]
        return np.nan_to_num([score["All"]["f"] for score in sentence_scores])
