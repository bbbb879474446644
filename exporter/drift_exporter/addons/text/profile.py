"""How a profile stores each text column's vocabulary."""

from drift_exporter.addons.text.statistic import Vocabulary
from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.reference.content import Json, Part
from drift_exporter.monitor.reference.profile_format import counts_from_json, counts_to_json


def _write(vocabularies: dict[str, Vocabulary], only_exact: bool) -> Json:
    written = {}
    for name, vocabulary in vocabularies.items():
        stored: Json = {"clumping": vocabulary.clumping}
        if not vocabulary.has_only_first_words:
            stored |= {"texts": vocabulary.texts, "most_words": vocabulary.most_words}
        written[name] = stored | counts_to_json(vocabulary.buckets, sums=not only_exact)
    return written


def _read(stored: Json) -> dict[str, Vocabulary]:
    return {
        name: Vocabulary(
            counts_from_json(words), words["clumping"], words.get("texts"), words.get("most_words")
        )
        for name, words in stored.items()
    }


VOCABULARIES = Part(("vocabularies",), _write, _read)


def vocabulary_of(plan: Plan, column_name: str) -> Vocabulary:
    return (plan.binning.get(VOCABULARIES) or {})[column_name]
