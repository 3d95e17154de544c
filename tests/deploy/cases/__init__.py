"""For each function, what its event in ../events must answer and change.

A case has its function's name. A route without one must answer its event with a 200. The same cases
run behind the Runtime API and in `sam local invoke`.
"""

from . import admin, browsing, data, library, whole_apps
from .scene import Scene

CASES = vars(admin) | vars(browsing) | vars(data) | vars(library) | vars(whole_apps)
ROLES = {"admin": "admin", "library": "librarian"}


def succeeds(scene):
    folder = scene.function.path.split("/")[1]
    scene.response(ROLES.get(folder, "owner"))


def check(name, stack, invoke):
    """`invoke` takes a function and an event's text, and gives the function's result."""
    scene = Scene(name, stack, invoke)
    CASES.get(name, succeeds)(scene)
    assert scene.was_invoked
