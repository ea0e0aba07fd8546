"""A prior from words and phrases that point to classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from raydib.data.rows import Rows
from raydib.errors import InputError
from raydib.method import Json
from raydib.priors.base import class_index, column
from raydib.priors.evidence import clue, naive_bayes
from raydib.space.prior import Keywords

CONFIDENCE = 0.9
TOO_COMMON = 0.9  # a word that is listed for this share of the classes says nothing
_UNSPACED = "\\u0e00-\\u0e7f\\u3040-\\u30ff\\u3400-\\u9fff"  # Thai, Japanese and Chinese
# A token is a word with its vowel signs and accents, or any other single character.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x1100)) if unicodedata.category(c)[0] == "M")
_TOKEN = re.compile(rf"(?:[^\W_{_UNSPACED}][{_MARKS}]*)+|[^\s_]")


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()))


def read_keywords(path: Path) -> dict[str, list[str]]:
    try:
        # The base loader reads every scalar as text, so `01` and `no` keep their spelling.
        return TypeAdapter(Keywords).validate_python(YAML(typ="base").load(path))
    except OSError as error:
        raise InputError(f"prior.keywords: {path}: {error.strerror}") from None
    except YAMLError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        place = "".join(f"{key}: " for key in error.errors()[0]["loc"][:1])
        raise InputError(f"{path}: {place}write each entry as `class: [word, ...]`") from None


class KeywordPrior:
    def __init__(
        self,
        keywords: Mapping[str, Sequence[str]],
        text: Sequence[str],
        classes: Sequence[str],
        where: str = "prior.keywords",
    ) -> None:
        if not text:
            raise InputError(
                f"{where}: the data has no text column to seek them in; "
                "name one in data.text or prior.text"
            )
        self.read = tuple(text)
        self._keywords = {name: list(words) for name, words in keywords.items()}
        listed: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for name, words in keywords.items():
            index = class_index(name, classes, where)
            for phrase in filter(None, map(_tokens, words)):
                listed[phrase].add(index)
        telling = sorted(p for p in listed if len(listed[p]) / len(classes) < TOO_COMMON)
        if not telling:
            raise InputError(f"{where}: no word tells the classes apart; list some for each class")
        self._clues = np.stack([clue(listed[p], len(classes), CONFIDENCE) for p in telling])
        self._by_first_word: dict[str, list[tuple[tuple[str, ...], int]]] = {}
        for index, phrase in enumerate(telling):
            self._by_first_word.setdefault(phrase[0], []).append((phrase, index))

    def probabilities(self, rows: Rows) -> np.ndarray:
        from scipy.sparse import csr_array

        texts = [column(rows, name, "prior.keywords").tolist() for name in self.read]
        found, ends = [], [0]
        for cells in zip(*texts, strict=True):
            found += sorted({i for cell in cells if isinstance(cell, str) for i in self._in(cell)})
            ends.append(len(found))
        shape = len(ends) - 1, len(self._clues)
        present = csr_array((np.ones(len(found), np.float32), found, ends), shape)
        return naive_bayes(present, self._clues)

    def _in(self, text: str) -> list[int]:
        words = _tokens(text)
        return [
            index
            for start, word in enumerate(words)
            for phrase, index in self._by_first_word.get(word, ())
            if words[start : start + len(phrase)] == phrase
        ]

    def to_json(self) -> Json:
        return {"keywords": self._keywords, "text": list(self.read)}
