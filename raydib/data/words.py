"""Free text as sparse features: 1 where a row holds a word."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raydib.data.cells import Cells, places, text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Scripts that are written without spaces, and emoji, count sign by sign.
_SIGN = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{So}])"
_FEW_ROWS = 1_000  # below this, even a word that is seen once is worth keeping


def _terms(cells: Cells, pairs: bool) -> tuple[np.ndarray, pa.Array]:
    """Every word (and pair of neighbours) in the texts, each with its row."""
    lowered = pc.utf8_lower(text(cells).fill_null("")).combine_chunks()
    spaced = pc.replace_substring_regex(lowered, r"[^\pL\pN\pM\p{So} ]+", " ")
    lists = pc.utf8_split_whitespace(pc.replace_substring_regex(spaced, _SIGN, r" \1 "))
    words = pc.list_flatten(lists)
    filled = pc.not_equal(words, "")
    rows, words = pc.list_parent_indices(lists).filter(filled).to_numpy(), words.filter(filled)
    if not pairs or len(words) < 2:
        return rows, words
    together = rows[:-1] == rows[1:]
    joined = pc.binary_join_element_wise(words[:-1], words[1:], pa.scalar(" ", words.type))
    return np.concatenate([rows, rows[1:][together]]), pa.concat_arrays(
        [words, joined.filter(together)]
    )


def _presence(rows: np.ndarray, terms: np.ndarray, shape: tuple[int, int]) -> csr_array:
    from scipy.sparse import csr_array

    ones = np.ones(len(rows), np.float32)
    matrix = csr_array((ones, (rows.astype(np.int32), terms.astype(np.int32))), shape=shape)
    matrix.data[:] = 1  # repeats were summed
    return matrix


def fit_vocabulary(cells: Cells, size: int, pairs: bool) -> tuple[str, ...]:
    """The terms that the most rows hold, in alphabetical order."""
    rows, terms = _terms(cells, pairs)
    coded = terms.dictionary_encode()
    shape = len(cells), len(coded.dictionary)
    counts = np.bincount(
        _presence(rows, coded.indices.to_numpy(), shape).indices, minlength=shape[1]
    )
    table = pa.table({"term": coded.dictionary, "rows": counts})
    table = table.filter(counts >= (1 if len(cells) < _FEW_ROWS else 2))
    commonest = table.sort_by([("rows", "descending"), ("term", "ascending")])[:size]
    return tuple(sorted(commonest["term"].to_pylist()))


def encode_words(cells: Cells, vocabulary: Sequence[str]) -> csr_array:
    rows, terms = _terms(cells, pairs=any(" " in term for term in vocabulary))
    found = places(terms, vocabulary)
    return _presence(rows[found >= 0], found[found >= 0], (len(cells), len(vocabulary)))
