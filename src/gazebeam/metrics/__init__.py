"""How good a result is. Input that cannot be scored raises InputError, and never gives a number."""
