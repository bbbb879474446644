"""This is the core, which turns a config, a database and a time into judged counts."""
