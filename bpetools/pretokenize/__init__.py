"""Documents to pieces: normalizers, added tokens, patterns and digit policies."""
