"""Messages and reports that name a batch job's run."""
