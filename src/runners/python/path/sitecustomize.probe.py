# Every Python that the command starts runs this, Python 2 too. It leaves no trace on sys.path.
import os
import sys


def start():
    here = os.path.dirname(os.path.abspath(__file__))
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    # With its last slash the entry stands for a PYTHONPATH that was empty, and "src:" names the working folder too.
    names_working_folder = here + "/" in entries and len(entries) > 1 and os.getcwd() not in sys.path
    if here in sys.path:
        at = sys.path.index(here)
        sys.path[at : at + 1] = [os.getcwd()] if names_working_folder else []
    if sys.version_info >= (3, 8):
        folder = os.path.dirname(os.path.dirname(here))
        with open(folder + "/python/hook.py", "rb") as source:
            exec(compile(source.read(), "<boxsync>", "exec"), {"__name__": "boxsync_hook", "FOLDER": folder})


start()

# Runs the sitecustomize that this one hides. If there is none, the error is the one that Python expects.
this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
