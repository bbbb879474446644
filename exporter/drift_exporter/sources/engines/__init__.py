"""One file per database, holding only what differs from the portable SQL of `dialect`."""
