# Loads a runner's probe once that runner is imported, so that other programs pay next to nothing.
import atexit
import os
import sys

FOLDER = globals()["FOLDER"]
PROBES = {"_pytest.config": "pytest/plugin.py", "unittest": "unittest/observer.py"}
SHARED = {"boxsync_faults": "python/faults.py", "boxsync_run": "python/run.py"}
if os.path.exists(FOLDER + "/reach"):
    SHARED["boxsync_reach"] = "reach/pytest.py"

shared = {}


def load(name, path):
    module = type(sys)(name)
    module.FOLDER = FOLDER
    with open(f"{FOLDER}/{path}", "rb") as source:
        # Coverage tools pass over code whose file has such a name.
        exec(compile(source.read(), "<boxsync>", "exec"), vars(module))
    return module


def attach(runner):
    try:
        for name, path in SHARED.items():
            sys.modules[name] = shared[name] = shared.get(name) or load(name, path)
        load("boxsync_probe", PROBES[runner.__name__]).attach(runner)
    except Exception:
        pass  # The run goes on unobserved, and its result says so.
    finally:
        # Tools that fake the file system patch every module that they find.
        for name in SHARED:
            sys.modules.pop(name, None)


class ProbeFinder:
    def find_spec(self, name, path=None, target=None):
        if name not in PROBES:
            return None
        later = [each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")]
        spec = next(filter(None, (each.find_spec(name, path, target) for each in later)), None)
        # Only a loader of a single file is this module's alone.
        if spec is not None and getattr(spec.loader, "name", None) == name:

            def exec_module(module):
                del spec.loader.exec_module
                spec.loader.exec_module(module)
                attach(module)

            spec.loader.exec_module = exec_module
        return spec


def check_origins(part):
    try:
        load("boxsync_foreign", "python/foreign.py").report_foreign_code(part)
    except Exception:
        pass  # The command may have ended, and its folder be gone.


if os.path.exists(FOLDER + "/cover"):
    shared["boxsync_cover"] = load("boxsync_cover", "cover/python.py")
sys.meta_path.insert(0, ProbeFinder())
atexit.register(check_origins, os.environ.get("BOXSYNC_PART", ""))
