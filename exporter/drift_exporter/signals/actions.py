"""Advice that several messages give."""

from drift_exporter.monitor.plan import Plan
from drift_exporter.monitor.wording.words import wrong_answers_command

IS_IT_LIVE = "Check that the fault is still live, since reviews come late."
REPAIR_THE_DATA = (
    "Look for a schema change or a broken job upstream of these columns; "
    "`drift-exporter check` names any it cannot read. Repair the data before touching the model."
)
LOOK_FOR_A_CHANGE = (
    "Check whether a release came when this began, and if so roll it back. "
    "If not, `drift-exporter report` shows which inputs moved with it."
)


def read_wrong_answers(plan: Plan) -> str:
    return f"Run `drift-exporter report` for the weakest slices. {wrong_answers_command(plan.name)}"


def on_wrong_answers(plan: Plan, where: str = "") -> str:
    """Return the first step after a page that rests on labels. `where` picks out its bad events."""
    return (
        f"{IS_IT_LIVE} If it began with a release, roll that back; if not, send the affected cases to a "
        f"person. {wrong_answers_command(plan.name, where)}"
    )
