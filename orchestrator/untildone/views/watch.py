"""`watch`: the view that the run's own terminal has, from another process."""

from untildone.core.events import Notice, Relayed
from untildone.store.folders import RunFolder
from untildone.views.following import follow, from_the_start
from untildone.views.glance import Glance, status_line
from untildone.views.progress import display
from untildone.views.scene import Scene

_LINES_RECALLED = 10


def watch(folder: RunFolder) -> None:
    """Until the run's supervisor is gone."""
    run, scene = from_the_start(folder), Scene()
    scene.observe(run.state.start, run.state)
    for event in run.catch_up():
        scene.observe(event, run.state)
        while len(scene.owed) > _LINES_RECALLED:
            scene.owed.popleft()
    with display(scene) as shown:

        def show_activity() -> None:
            for worker, text in glance.activity.items() if (glance := Glance.load(folder)) else ():
                shown.observe(Relayed(worker, Notice(text, "activity")), run.state)

        shown.observe(
            Notice(f"watching {status_line(folder)} (Ctrl-C leaves it running)"), run.state
        )
        for event in follow(run, show_activity):
            shown.observe(event, run.state)
