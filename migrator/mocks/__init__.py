"""Tests that stand in for a call: finding them, the calls that they cover, and the edits that move them."""
