"""Tests that stand in for a call, and must move with it."""
