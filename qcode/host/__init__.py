"""Getting the machine ready, and saying what is wrong with it."""
