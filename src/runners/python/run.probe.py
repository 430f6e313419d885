# One start of a Python runner: its settings, its events, and the variables that its tests see.
import json
import os
from os import write

from boxsync_faults import MOST_MESSAGE_LENGTH

FOLDER = globals()["FOLDER"]
INSIDE_TEST = "BOXSYNC_INSIDE_TEST"
PATH_ENTRY = FOLDER + "/python/path"

encode = json.JSONEncoder().encode


def set_variables(values):
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def without_probes(name, value, ours, original):
    """What the variable would hold without the probes. The command may have added to it."""
    if value == ours:
        return original
    entries = value.split(os.pathsep)
    if name == "PYTHONPATH":
        return (
            os.pathsep.join("" if each == PATH_ENTRY + "/" else each for each in entries if each != PATH_ENTRY) or None
        )
    if name == "PATH":
        added = set(ours.split(os.pathsep)) - set((original or "").split(os.pathsep))
        return os.pathsep.join(each for each in entries if each not in added)
    return value.replace(ours, original or "")


class Run:
    # A test may empty os.environ and then start a runner in this process.
    current = None

    @classmethod
    def enter(cls, runner, joined=None):
        """None inside a test. `joined` is the id of a run that another process has started."""
        if cls.current is not None or (os.environ.get(INSIDE_TEST) and joined is None):
            return None
        try:
            cls.current = cls(runner, joined)
        except (OSError, ValueError):
            return None
        return cls.current

    def __init__(self, runner, joined):
        with open(FOLDER + "/settings.json", "rb") as file:
            settings = json.load(file)
        self.events = os.open(FOLDER + "/events.jsonl", os.O_WRONLY | os.O_APPEND)
        self.id = joined or f"{os.getpid()}-{os.urandom(3).hex()}"
        self.runner = runner
        self.folder = os.getcwd()
        self.tree = settings["tree"]
        self.part = os.environ.get("BOXSYNC_PART")
        self.is_heard = True
        # The names that are picked in each scope, with None for all of them.
        self.picked = None if settings.get("only") is None else {}
        for each in filter(self.is_own, settings.get("only") or []):
            self.picked.setdefault(each["scope"], set()).add(each.get("name"))
        self.spared = {each["scope"] for each in filter(self.is_own, settings.get("spared") or [])}
        self.is_narrowed = self.picked is not None or bool(self.spared)
        for_tests = {
            name: without_probes(name, os.environ[name], ours, settings["originals"][name])
            for name, ours in settings["attached"].items()
            # Lines count in the programs that tests start, too.
            if name in os.environ and not (name == "PYTHONPATH" and "cover" in settings)
        }
        for_tests[INSIDE_TEST] = "1"
        self.variables = {name: os.environ.get(name) for name in for_tests}
        set_variables(for_tests)

    def is_own(self, pick):
        return pick["runner"] == self.runner and os.path.realpath(pick["folder"]) == self.folder

    def leave(self):
        os.close(self.events)
        self.is_heard = False
        set_variables(self.variables)
        Run.current = None

    def report(self, type, **fields):
        """After a failure it writes nothing more, so a run that lacks events also lacks its end."""
        if self.is_heard:
            event = {name: value for name, value in fields.items() if value is not None}
            line = (encode({"run": self.id, "type": type, **event}) + "\n").encode()
            try:
                self.is_heard = write(self.events, line) == len(line)
            except OSError:
                self.is_heard = False

    def start(self):
        process = {"pid": os.getpid(), "parentPid": os.getppid()}
        self.report("started", runner=self.runner, folder=self.folder, part=self.part, **process)

    def found(self, tests):
        by_scope = {}
        for scope, name in tests:
            by_scope.setdefault(scope, []).append(name)
        for scope, names in by_scope.items():
            self.report("found", scope=scope, names=names)

    def is_picked(self, scope, name):
        """A subtest is picked by running the test that holds it."""
        names = self.picked.get(scope, ())
        subtests = (name + " (", name + " [")
        return None in names or name in names or any(each.startswith(subtests) for each in names)

    def ended(self, scope, name, results, file=None):
        """`results` lists what each stage gave, by the label of its subtest, or by None for the test's own."""
        merged = {label: merge(stages) for label, stages in results.items()}
        own = merged.pop(None, {"outcome": "passed"})
        for label, each in merged.items():
            is_uncounted = each["outcome"] == "passed"
            self.report(
                "ended", scope=scope, name=f"{name} {label}", file=file, isUncounted=is_uncounted or None, **each
            )
        is_uncounted = own["outcome"] == "passed" and any(each["outcome"] == "failed" for each in merged.values())
        self.report("ended", scope=scope, name=name, file=file, isUncounted=is_uncounted or None, **own)


def merge(stages):
    """Every failure is in the message, so that an old one cannot hide a new one in the test's teardown."""
    failures = [each for each in stages if each["outcome"] == "failed"]
    if not failures:
        return next((each for each in stages if each["outcome"] == "skipped"), stages[0])
    message = "\n".join(each["fault"]["message"] for each in failures)[:MOST_MESSAGE_LENGTH]
    return {**failures[0], "fault": {**failures[0]["fault"], "message": message}}
