"""`migrate verify`: samples made from the call sites, without running the program.

Values are followed through the standard library's `ast` and not by the engine's tracer, whose conclusions are under
test.
"""
