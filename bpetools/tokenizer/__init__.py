"""The immutable model: encode, decode, truncate."""
