"""One value of a slice breaks, as when one tenant sends other units, or stops sending."""
