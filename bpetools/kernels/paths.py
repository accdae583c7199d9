"""Pieces to token IDs by the path with the best score: Unigram's, or that of the fewest tokens."""

from bpetools.kernels.jit import Array, inline
from bpetools.kernels.longest import MatchTables, MatchWorkspace, none_wait, spell_word
from bpetools.kernels.matching import best_path, find_endings
from bpetools.kernels.word_cache import WordCache, cached_encoder, remember


@inline
def _take_new(
    tables: MatchTables,
    cache: WordCache,
    work: MatchWorkspace,
    waiting: int,
    slot: int,
    piece: Array,
) -> bool:
    end = spell_word(tables, work, piece)
    find_endings(tables.trie, work.symbols, 0, end, work.symbols)
    first = best_path(tables.tokens, work.symbols[:end], end, work.best, work.path)
    remember(cache, slot, work.path, first, end - first)
    return False


encode_pieces = cached_encoder(_take_new, none_wait)
