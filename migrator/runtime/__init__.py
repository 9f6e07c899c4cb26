"""Code that runs in users' projects: Python 3.9 or later, with nothing but `openai`.

`fix` joins definitions from these modules into one file, so each name is unique.
"""
