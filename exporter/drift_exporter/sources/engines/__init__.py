"""Each database has one file, which holds only what differs from the portable SQL of `dialect`."""
