"""Byte-pair encoding for research."""
