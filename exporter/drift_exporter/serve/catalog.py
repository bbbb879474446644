"""The catalog lists every series that the exporter publishes."""

from drift_exporter.monitor.signal import Metric
from drift_exporter.signals import MEASURED

# These say whether the exporter can see. They stay when everything else is withdrawn.
HEALTH = {
    "drift_up": Metric("1 if the last refresh succeeded"),
    "drift_stale": Metric("1 if findings are withdrawn, or there are none yet, for want of a good refresh"),
    "drift_last_success_timestamp_seconds": Metric("When the last good refresh ended"),
    "drift_refresh_duration_seconds": Metric("How long the last refresh took"),
    "drift_config_reload_success": Metric("0 if the config file's last edit was rejected"),
    "drift_build_info": Metric("The exporter's version", ("version",)),
    "drift_status_info": Metric("1, with the monitor's status and headline", ("status", "headline")),
}

CATALOG = HEALTH | MEASURED
