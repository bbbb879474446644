"""Each signal watches one thing. To add one, write its file and list it here."""

from drift_exporter.monitor.series import CORE_METRICS
from drift_exporter.monitor.signal import Signal
from drift_exporter.signals.agreement import ReviewAgreement
from drift_exporter.signals.baseline import Baseline
from drift_exporter.signals.broken import BrokenInputs
from drift_exporter.signals.budgets import Budgets
from drift_exporter.signals.challengers import Challengers
from drift_exporter.signals.classes import Classes
from drift_exporter.signals.classification import Classification
from drift_exporter.signals.columns.signal import Columns
from drift_exporter.signals.comparable import Comparable
from drift_exporter.signals.concept import ConceptShift
from drift_exporter.signals.coverage import Coverage
from drift_exporter.signals.data_quality import DataQuality
from drift_exporter.signals.detectors import ErrorRate
from drift_exporter.signals.diagnosis import Diagnostics
from drift_exporter.signals.earlier_windows import EarlierWindows
from drift_exporter.signals.error_growth import ErrorGrowth
from drift_exporter.signals.expected_error import ExpectedError
from drift_exporter.signals.joint import Joint
from drift_exporter.signals.mean_error import MeanError
from drift_exporter.signals.means import Means
from drift_exporter.signals.mutes import Mutes
from drift_exporter.signals.new_classes import NewClasses
from drift_exporter.signals.objectives import Objectives
from drift_exporter.signals.rating_arrivals import RatingArrivals
from drift_exporter.signals.ratings import Ratings
from drift_exporter.signals.regression import Regression
from drift_exporter.signals.roc_objective import RocObjectives
from drift_exporter.signals.runs import Runs
from drift_exporter.signals.scores import Scores
from drift_exporter.signals.service import ServiceLevel
from drift_exporter.signals.shares import Shares
from drift_exporter.signals.slices import Slices
from drift_exporter.signals.traffic import Traffic
from drift_exporter.signals.unscored_slices import UnscoredSlices
from drift_exporter.signals.versions.signal import Versions
from drift_exporter.signals.volume import Volume

# Reports follow this order. The diagnosis sums up those before it, and then the run is named.
SIGNALS: tuple[type[Signal], ...] = (
    Traffic,
    Baseline,
    Versions,
    Shares,
    Columns,
    BrokenInputs,
    DataQuality,
    Volume,
    Joint,
    Comparable,
    ReviewAgreement,
    Coverage,
    ConceptShift,
    Classification,
    Regression,
    MeanError,
    ErrorGrowth,
    ExpectedError,
    RocObjectives,
    Means,
    Objectives,
    Budgets,
    Scores,
    Classes,
    NewClasses,
    Ratings,
    RatingArrivals,
    EarlierWindows,
    ErrorRate,
    Slices,
    UnscoredSlices,
    Challengers,
    ServiceLevel,
    Mutes,
    Diagnostics,
    Runs,
)

MEASURED = CORE_METRICS | {name: metric for signal in SIGNALS for name, metric in signal.metrics.items()}
