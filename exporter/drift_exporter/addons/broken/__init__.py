"""The marks of a broken pipeline: a stuck column, far values, new units, a lost class."""
