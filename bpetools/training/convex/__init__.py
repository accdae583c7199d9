"""The linear program for the best vocabulary: its lower bound, and its rounded solution.

docs/bound.md has the method. Start at `solver.py`.
"""
