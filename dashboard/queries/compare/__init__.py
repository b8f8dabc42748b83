"""Ranks the providers of one model by what it really cost at each."""
