"""Statistics are pure functions on counts. Leading axes broadcast, and NaN means undefined."""
