"""Small projects on disk."""

import json
import os


def plant(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def snapshot(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def make_read_only(path, monkeypatch):
    """Also for root, whom no mode stops."""
    access = os.access
    monkeypatch.setattr(os, "access", lambda name, mode: (name, mode) != (path, os.W_OK) and access(name, mode))


def notebook(*cells, **layout):
    """A notebook as Jupyter saves it: a Markdown cell, then these code cells."""
    code = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": cell.splitlines(keepends=True)} for cell in cells
    ]
    title = {"cell_type": "markdown", "metadata": {}, "source": ["# old title é"]}
    document = {"cells": [title, *code], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return (json.dumps(document, **({"indent": 1, "ensure_ascii": False} | layout)) + "\n").encode()
