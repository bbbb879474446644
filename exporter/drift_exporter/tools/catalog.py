"""Every metric that any monitor can have."""

from drift_exporter.serve.exposition import catalog_of
from drift_exporter.signals import every_signal

CATALOG = catalog_of(every_signal())
