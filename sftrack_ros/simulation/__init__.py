"""Simulated event cameras and the scenes they watch."""
