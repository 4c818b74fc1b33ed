"""The sections of ratios.py, and what they share."""
