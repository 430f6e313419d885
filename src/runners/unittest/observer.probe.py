# Reports the outermost suite that a process runs, whichever runner and result class run it.
import atexit
import os
import re
import sys
import unittest

from boxsync_faults import fault_of, fault_of_text
from boxsync_run import Run

FIXTURE = re.compile(r"(\w+) \((.+)\)")
FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n((?:    .*\n)*)', re.MULTILINE)

# The run of `unittest.main`, from before it loads its tests until it runs them.
loading = []


def is_not_loaded(test):
    return type(test).__name__ == "_FailedTest"


def name_of(test):
    scope, full_name = type(test).__module__, test.id()
    return scope, full_name[len(scope) + 1 :] if full_name.startswith(scope + ".") else full_name


def file_of(module):
    file = getattr(sys.modules.get(module), "__file__", None)
    return file and os.path.abspath(file)


def is_suite(test):
    return isinstance(test, unittest.BaseTestSuite)


def tests_of(suite):
    for each in suite:
        if is_suite(each):
            yield from tests_of(each)
        elif each is not None:
            yield each


def narrow(suite, run):
    def is_kept(test):
        if is_suite(test):
            return narrow(test, run)
        if is_not_loaded(test):
            return any(f".{test._testMethodName}." in f".{scope}." for scope in run.picked)
        return run.is_picked(*name_of(test))

    suite._tests[:] = filter(is_kept, suite._tests)
    return len(suite._tests) > 0


def load_fault(error, tree):
    """The loader keeps only the text of what an import raised."""
    text = str(error)
    frames = list(FRAME.finditer(text))
    if not frames:
        return fault_of_text(text)
    own = [frame for frame in frames if frame[1].startswith(tree + "/")]
    place = {"file": own[-1][1], "line": int(own[-1][2]), "statement": own[-1][3].strip().split("\n")[0]} if own else {}
    return fault_of_text(text[frames[-1].end() :], **place)


class Observer:
    """Its methods with unittest's names are called before those of the result."""

    def __init__(self, run, tests):
        self.run = run
        self.waiting = dict.fromkeys(name_of(test) for test in tests if not is_not_loaded(test))
        self.results = {}
        run.found(self.waiting)

    def watch(self, result, name):
        original, observe = getattr(result, name), getattr(self, name)

        def both(*args, **options):
            try:
                observe(*args, *options.values())
            except Exception:
                self.run.is_heard = False
            return original(*args, **options)

        setattr(result, name, both)

    def note(self, test, outcome, info=None, **fields):
        owner = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
        if info is not None:
            fields["fault"] = fault_of(
                info[1], [file_of(each.__module__) for each in self.classes_of(owner)], self.run.tree
            )
        label = None if owner is test else test.id()[len(owner.id()) :].strip()
        self.results.setdefault(label, []).append({"outcome": outcome, **fields})

    def classes_of(self, test):
        """Its class, and the one that it has inherited its method from."""
        method = getattr(test, "_testMethodName", "")
        return [type(test), *(each for each in type(test).__mro__ if method in vars(each))]

    def startTest(self, test):
        if not is_not_loaded(test):
            scope, name = name_of(test)
            self.run.report("begun", scope=scope, name=name)

    def stopTest(self, test):
        results, self.results = self.results, {}
        if results:
            scope, name = name_of(test)
            self.waiting.pop((scope, name), None)
            self.run.ended(scope, name, results, file_of(scope))

    def addSuccess(self, test):
        self.note(test, "passed")

    def addFailure(self, test, info):
        self.note(test, "failed", info)

    def addError(self, test, info):
        if is_not_loaded(test):
            fault = load_fault(info[1], self.run.tree)
            self.run.report(
                "error", scope=test._testMethodName, how="could not be imported", fault=fault, stopsTests=True
            )
        elif type(test).__name__ == "_ErrorHolder":
            fixture, owner = FIXTURE.fullmatch(test.id()).groups()
            scope, _, group = (owner, "", "") if fixture.endswith("Module") else owner.rpartition(".")
            how = f"failed in {group}.{fixture}" if group else f"failed in {fixture}"
            fault = fault_of(info[1], [file_of(scope)], self.run.tree)
            self.run.report("error", scope=scope, how=how, fault=fault, stopsTests=fixture.startswith("setUp"))
        else:
            self.note(test, "failed", info)

    def addSkip(self, test, _reason):
        if type(test).__name__ != "_ErrorHolder":
            return self.note(test, "skipped")
        owner = FIXTURE.fullmatch(test.id())[2]
        for scope, name in [each for each in self.waiting if owner in (each[0], ".".join(each).rpartition(".")[0])]:
            del self.waiting[scope, name]
            self.run.ended(scope, name, {None: [{"outcome": "skipped"}]}, file_of(scope))

    def addExpectedFailure(self, test, _info):
        self.note(test, "skipped", expectsFailure=True)

    def addUnexpectedSuccess(self, test):
        self.note(test, "failed", fault=fault_of_text("Unexpected success"), expectsFailure=True)

    def addSubTest(self, _test, subtest, info):
        self.note(subtest, "passed" if info is None else "failed", info)


def run_observed(run, suite, result, call):
    if run.picked is not None and not narrow(suite, run):
        sys.modules["unittest.main"]._NO_TESTS_EXITCODE = 0
    # A suite that makes its tests while it is read can be read only once.
    is_plain = type(suite).__iter__ is unittest.BaseTestSuite.__iter__ or hasattr(suite, "subsuites")
    observer = Observer(run, tests_of(suite) if is_plain else [])
    own = dict(vars(result))
    watched = [name for name in vars(Observer) if name.startswith(("add", "start", "stop")) and hasattr(result, name)]
    for name in watched:
        observer.watch(result, name)
    try:
        returned = call()
        if result.shouldStop:
            run.report("gap", why="unittest stopped at a failure (drop -f and --failfast)")
        run.report("finished")
        return returned
    finally:
        for name in watched:
            delattr(result, name)
        vars(result).update({name: own[name] for name in watched if name in own})
        run.leave()


def start():
    run = Run.enter("unittest")
    if run is not None:
        run.start()
    return run


def report_failed_loading():
    """Catching the error instead would add a frame to the traceback that Python prints."""
    error = getattr(sys, "last_value", None)
    if loading and error is not None:
        run = loading.pop()
        fault = fault_of(error, [], run.tree)
        scope = (
            os.path.splitext(os.path.relpath(fault["file"], run.folder))[0].replace("/", ".") if "file" in fault else ""
        )
        run.report("error", scope=scope, how="could not be imported", fault=fault, stopsTests=True)


def attach(_module):
    call_suite = unittest.BaseTestSuite.__call__
    make_parsers = unittest.TestProgram._initArgParsers
    matches = unittest.TestLoader._match_path

    def call_observed(suite, *args, **options):
        run = (loading.pop() if loading else start()) if args and hasattr(args[0], "__dict__") else None
        if run is None:
            return call_suite(suite, *args, **options)
        return run_observed(run, suite, args[0], lambda: call_suite(suite, *args, **options))

    def start_loading(program):
        run = start()
        if run is not None:
            loading.append(run)
            atexit.register(report_failed_loading)
        make_parsers(program)

    def matches_picked(loader, path, full_path, pattern):
        picked = loading[0].picked if loading else None
        if picked is None:
            return matches(loader, path, full_path, pattern)
        files = [scope.rpartition(".")[2] + ".py" for scope in picked]
        # A class from a module that is not discovered comes in through one that is, which may be any.
        is_needed = path in files or not all(matches(loader, file, file, pattern) for file in files)
        return is_needed and matches(loader, path, full_path, pattern)

    unittest.BaseTestSuite.__call__ = call_observed
    unittest.TestProgram._initArgParsers = start_loading
    unittest.TestLoader._match_path = matches_picked
