"""Pieces to corpora: distinct words with weights, and mixes of them."""
