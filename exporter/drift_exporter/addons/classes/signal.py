"""The signals about classes."""

from drift_exporter.addons.classes.by_class import Classes
from drift_exporter.addons.classes.classification import Classification
from drift_exporter.addons.classes.comparable import Comparable
from drift_exporter.addons.classes.new_classes import NewClasses

SIGNALS = (Comparable, Classification, Classes, NewClasses)
