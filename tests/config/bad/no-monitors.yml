refresh: 1m
