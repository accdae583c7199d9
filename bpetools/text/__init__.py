"""Files to documents: formats, compression, encodings, parallel sets and named data."""
