# Notices that Python has loaded one of the project's modules from somewhere other than the tree that runs.
import os
import sys

FOLDER = globals()["FOLDER"]
NOT_THE_PROJECT = {"__main__", "conftest", "noxfile", "setup", "sitecustomize", "test", "tests"}
CURE = "Give each tree an environment of its own, inside it, or put the tree's own source first in PYTHONPATH."


def is_within(path, top):
    return (os.path.realpath(path) + "/").startswith(os.path.realpath(top) + "/")


def is_installed_from_elsewhere(name, tree):
    import json
    from importlib.metadata import distributions
    from urllib.parse import unquote, urlparse

    for each in distributions():
        origin = json.loads(each.read_text("direct_url.json") or "{}")
        if "dir_info" in origin and any(file.parts[0] in (name, name + ".py") for file in each.files or []):
            return not is_within(unquote(urlparse(origin["url"]).path), tree)
    return False


def is_foreign(name, file, tree):
    steps = file.split("/")
    own_length = 2 if steps[-1] == "__init__.py" else 1
    tops = {tree, tree + "/src", os.getcwd(), os.getcwd() + "/src"}

    def has_namesake(length):
        places = (os.path.join(top, *steps[-length:]) for top in tops)
        return any(os.path.isfile(place) and is_within(place, tree) for place in places)

    if "-packages/" in file:
        return has_namesake(own_length) and is_installed_from_elsewhere(name, tree)
    return not is_within(file, tree) and any(map(has_namesake, range(own_length, len(steps))))


def report_foreign_code(part):
    standard = os.path.dirname(os.__file__) + "/"
    # Reading an attribute of a lazy module would load it.
    files = {
        name: object.__getattribute__(module, "__dict__").get("__file__")
        for name, module in list(sys.modules.items())
        if "." not in name and name not in NOT_THE_PROJECT and issubclass(type(module), type(sys))
    }
    others = {
        name: file for name, file in files.items() if file and ("-packages/" in file or not file.startswith(standard))
    }
    if not others:
        return
    import json

    with open(FOLDER + "/settings.json", "rb") as settings:
        tree = json.load(settings)["tree"]
    for name, file in others.items():
        if is_foreign(name, file, tree):
            doubt = {"code": "foreign-code", "message": f"Python loads {name} from {file}. {CURE}"}
            with open(FOLDER + "/events.jsonl", "a") as events:
                events.write(json.dumps({"type": "partDoubt", "part": part, **doubt}) + "\n")
            return
