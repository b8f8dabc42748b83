"""Prices: the rates in use, the operator's rules, and repricing."""
