"""`migrate verify`: evidence that migrated code behaves as the original did."""
