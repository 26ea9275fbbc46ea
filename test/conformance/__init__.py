"""Compares compiled models with PyTorch. check.py is the command."""
