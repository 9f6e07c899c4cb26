"""The plain values that every layer shares: settings and results."""
