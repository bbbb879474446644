from drift_exporter.tools.demo.story import STORY, HelpDesk, Scene
from drift_exporter.tools.demo.tickets import Batch, join


def whole_story(start: float, seed: int = 0) -> tuple[Batch, list[Scene]]:
    """Every row comes at once, the past included, so that any time can be seen without waiting."""
    desk = HelpDesk(start, seed)
    scenes = list(desk.play(STORY))
    return join(desk.past, *(scene.rows for scene in scenes)), scenes
