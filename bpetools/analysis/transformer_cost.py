"""The parameters and training FLOPs that a vocabulary costs a transformer on a fixed text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

BYTES_PER_PARAMETER = 2


@dataclass(frozen=True)
class Transformer:
    """A model's shape. Each method takes numbers or arrays of numbers."""

    width: int
    parameters: int  # outside the embedding and output tables
    tied: bool = False
    context_length: int = 4096
    layers: int | None = None  # by default, as many as have 12 · width² parameters each
    packed: bool = True  # documents fill the context, whatever their lengths, as in pretraining

    @property
    def depth(self) -> int:
        return self.layers or max(round(self.parameters / (12 * self.width**2)), 1)

    def embedding_parameters(self, vocab_size: Any) -> Any:
        return (1 if self.tied else 2) * vocab_size * self.width

    def matrix_flops(self, vocab_size: Any, tokens: Any) -> Any:
        """6 (N + V d) a token, for N parameters, V IDs and width d (Tao et al. 2024)."""
        return 6.0 * (float(self.parameters) + vocab_size * float(self.width)) * tokens

    def attention_flops(self, tokens: Any, document_tokens: Any) -> Any:
        """6 · layers · d · n² for a document of n tokens, with n at most the context length."""
        if self.packed:
            span = self.context_length
        else:
            span = np.minimum(document_tokens, self.context_length)
        return 6.0 * self.depth * self.width * span * tokens
