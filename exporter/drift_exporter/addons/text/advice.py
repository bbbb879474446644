"""What `check` says of this add-on."""

from collections.abc import Iterator

from drift_exporter.addons.text.profile import vocabulary_of
from drift_exporter.addons.text.signal import Texts
from drift_exporter.monitor.frame import Frame
from drift_exporter.tools.check.silent import Lack, SilentAlert


def silent_alerts(frame: Frame) -> Iterator[SilentAlert]:
    texts = frame.get(Texts)
    if texts is None:
        return
    for column in texts.columns:
        if not column.matters:
            continue
        vocabulary = vocabulary_of(frame.plan, column.name)
        alert = f"{column.role.title()}Drift for the"
        if vocabulary.has_only_first_words:
            why = "the profile has only the first 60 words of each text; run freeze again"
            yield SilentAlert(Lack.REFERENCE, f"{alert} last words of {column.name}", why)
        elif vocabulary.is_one_text:
            why = "its texts all begin and end with the same words; cut those off with `sql`"
            yield SilentAlert(Lack.REFERENCE, f"{alert} words of {column.name}", why)
