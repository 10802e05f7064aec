"""Trains topics by shelling out to Mallet.

little-mallet-wrapper has no PolyLDA and ignores exit codes, and `bin/mallet` fixes a 1 GB heap, so Java is called
directly. PolyLDA over one language is plain LDA, so one Mallet class serves both variants.
"""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from recsys.assortments.topics import BETA, Counts, TopicModel
from recsys.config.settings import Topics
from recsys.errors import Failure
from recsys.java import find_java
from recsys.processes import tied
from recsys.progress import Progress

_SWEEPS_PER_LINE = 10


@dataclass(frozen=True)
class Mallet:
    jars: Sequence[Path]
    memory: str
    folder: Path

    def train(
        self,
        languages: Mapping[str, sparse.csr_array],
        models: Mapping[str, Sequence[str]],
        settings: Topics,
        seed: int,
    ) -> dict[str, TopicModel]:
        """Train each of `models` on the languages that it lists. Row i of every language is the same product.

        Of more than `settings.mallet_sample` products, Mallet sees a sample, and EM then folds the others in.
        """
        products = next(iter(languages.values())).shape[0]
        if products <= settings.mallet_sample:
            return self._sample(languages, models, settings, seed)
        # Products with every language first, so that no model is left without words.
        lacking = np.sum([np.diff(counts.indptr) == 0 for counts in languages.values()], axis=0)
        shuffled = np.random.default_rng(seed).permutation(products)
        rows = np.sort(shuffled[np.argsort(lacking[shuffled], kind="stable")[: settings.mallet_sample]])
        found = self._sample({name: counts[rows] for name, counts in languages.items()}, models, settings, seed)
        return {name: model.refined(languages, settings) for name, model in found.items()}

    def _sample(
        self, languages: Counts, models: Mapping[str, Sequence[str]], settings: Topics, seed: int
    ) -> dict[str, TopicModel]:
        for language, counts in languages.items():
            _write_documents(self.folder / f"{language}.txt", counts)
        self._run({language: _import_arguments(language) for language in languages}, lambda: None)

        with Progress("Mallet sweeps", settings.sweeps) as progress:
            self._run(
                {f"{name}-model": _train_arguments(name, used, settings, seed) for name, used in models.items()},
                lambda: progress.reach(min(self._sweeps_done(f"{name}-model") for name in models), settings.sweeps),
            )
        return {
            name: read_state(self.folder / f"{name}.gz", {language: languages[language] for language in used}, settings)
            for name, used in models.items()
        }

    def _run(self, jobs: Mapping[str, list[str]], on_wait: Callable[[], None]) -> None:
        """Run jobs side by side, since Mallet uses one core. None outlives this call."""
        java = [str(find_java()), f"-Xmx{self.memory}", "-XX:+UseSerialGC", "-cp", os.pathsep.join(map(str, self.jars))]
        with ExitStack() as stack:
            running = {}
            for name, arguments in jobs.items():
                output = stack.enter_context((self.folder / f"{name}.log").open("w"))
                running[name] = stack.enter_context(
                    tied([*java, *arguments], cwd=self.folder, stdout=output, stderr=output)
                )
            while None in (codes := [process.poll() for process in running.values()]) and not any(codes):
                time.sleep(0.1)
                on_wait()
            for name, code in zip(running, codes, strict=True):
                if code:
                    last_words = (self.folder / f"{name}.log").read_text(errors="replace")[-600:]
                    raise Failure(
                        f"Mallet exited with {code}. If it ran out of memory, raise compute.mallet_memory or lower "
                        f"topics.mallet_sample. Its output ends:\n{last_words}"
                    )

    def _sweeps_done(self, job: str) -> int:
        # Every tenth sweep prints a line with two tabs.
        return (self.folder / f"{job}.log").read_bytes().count(b"\t") // 2 * _SWEEPS_PER_LINE


def _write_documents(path: Path, counts: sparse.csr_array) -> None:
    """Words go in as their column numbers, which no tokenizer or encoding can change."""
    with path.open("w") as file:
        for row in range(counts.shape[0]):
            span = slice(*counts.indptr[row : row + 2])
            tokens = np.repeat(counts.indices[span], counts.data[span])
            print(row, "-", *tokens.tolist(), file=file)


def _import_arguments(language: str) -> list[str]:
    return [
        "cc.mallet.classify.tui.Csv2Vectors",
        *("--input", f"{language}.txt", "--output", f"{language}.mallet"),
        *("--keep-sequence", "--token-regex", r"\S+"),
    ]


def _train_arguments(name: str, languages: Sequence[str], settings: Topics, seed: int) -> list[str]:
    return [
        "cc.mallet.topics.PolylingualTopicModel",
        *("--language-inputs", *(f"{language}.mallet" for language in languages)),
        *("--num-topics", str(settings.count), "--alpha", str(settings.alpha)),
        *("--num-iterations", str(settings.sweeps), "--show-topics-interval", "0"),
        *("--random-seed", str(seed + 1)),  # 0 would mean the clock
        *("--output-state", f"{name}.gz"),
    ]


def read_state(path: Path, languages: Mapping[str, sparse.csr_array], settings: Topics) -> TopicModel:
    """The topics in Mallet's last sample. Mallet can fail and still exit 0, so every token must be there."""
    columns = ["document", "language", "position", "type", "word", "topic"]
    try:
        state = pd.read_csv(path, sep=" ", names=columns, header=0, dtype=np.int32)
    except (OSError, EOFError, ValueError) as error:
        raise Failure(f"Mallet left no usable model ({error}). Check the free disk space, and run again.") from None
    word_shares = {}
    for number, (language, counts) in enumerate(languages.items()):
        tokens = state[state.language == number]
        if len(tokens) != counts.sum():
            raise Failure(f"Mallet returned {len(tokens):,} of {counts.sum():,} {language} words. Run again.")
        assigned = np.full((settings.count, counts.shape[1]), BETA)
        np.add.at(assigned, (tokens.topic, tokens.word), 1)
        word_shares[language] = (assigned / assigned.sum(axis=1, keepdims=True)).astype(np.float32)
    return TopicModel(word_shares, settings.alpha * state.document.nunique() / len(state))
