"""Research questions answered with bpetools, and its benchmark."""
