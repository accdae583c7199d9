"""Making parallel text fit to stand for its languages: one Unicode form, and no suspect text."""
