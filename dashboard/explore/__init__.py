"""Explore: any measure of any selection, by up to three dimensions."""
