# Reports a pytest session. Under xdist the workers report their tests, and the controller the start and the end.
import os
import sys

from boxsync_faults import fault_of, fault_of_text, message_of
from boxsync_run import Run, set_variables

# It is there only in a run that records what its tests reach.
reach = sys.modules.get("boxsync_reach")

KNOWN_VERSIONS = ("7", "8", "9")
RUN_VARIABLE = "BOXSYNC_PYTEST_RUN"
ONLY_LISTS = (
    "help version markers collectonly showfixtures show_fixtures_per_test cacheshow setupplan setuponly".split()
)
PASSED, FAILED, INTERRUPTED, NO_TESTS = 0, 1, 2, 5


def wrapper(function):
    function.pytest_impl = {"hookwrapper": True, "tryfirst": True}
    return function


def inner_wrapper(function):
    """An older pluggy passes over the wrappers around one that raises."""
    function.pytest_impl = {"hookwrapper": True, "trylast": True}
    return function


def first(function):
    function.pytest_impl = {"tryfirst": True}
    return function


def optional(function):
    function.pytest_impl = {"optionalhook": True}
    return function


def subtest_label(report):
    context = getattr(report, "context", None)
    if not hasattr(context, "kwargs"):
        return None
    # The report's own words for it, which follow the test's name.
    return report.head_line[len(report.location[2]) :].strip()


def result_of(report):
    text = report.longreprtext if report.failed else ""
    expects_failure = hasattr(report, "wasxfail") or text.startswith("[XPASS(strict)]")
    crash = getattr(report.longrepr, "reprcrash", None)
    fault = fault_of_text(crash.message if crash else text) if report.failed else None
    return {"outcome": report.outcome, "fault": fault, "expectsFailure": expects_failure or None}


class Session:
    """Sees the start and the end, in the process that the user started."""

    def __init__(self, run, tests):
        self.run = run
        self.tests = tests
        self.session = None
        self.interruption = None
        self.failures = 0

    @inner_wrapper
    def pytest_cmdline_parse(self):
        outcome = yield
        if outcome.excinfo is not None:
            error = outcome.excinfo[1]
            conftest = getattr(error, "path", None) if type(error).__name__ == "ConftestImportFailure" else None
            scope = self.tests.scope_of(conftest) if conftest else ""
            fault = fault_of(error.__cause__ if conftest else error, [str(conftest)], self.run.tree)
            self.run.start()
            self.run.report("error", scope=scope, how="did not load", fault=fault, stopsTests=True)
            self.run.leave()

    @wrapper
    def pytest_cmdline_main(self, config):
        if any(getattr(config.option, name, None) for name in ONLY_LISTS):
            self.run.is_heard = False
        self.run.start()
        outcome = yield
        if outcome.excinfo is None:
            self.finish(outcome)
        else:
            self.fail("failed outside its tests", fault_of(outcome.excinfo[1], [], self.run.tree), stops_tests=True)
        self.run.leave()

    def fail(self, how, fault, stops_tests):
        self.run.report("error", scope="", how=how, fault=fault, stopsTests=stops_tests)

    def finish(self, outcome):
        status, session = outcome.get_result(), self.session
        if session is None or status not in (PASSED, FAILED, INTERRUPTED, NO_TESTS):
            self.fail("did not run its tests", fault_of_text(f"pytest ended with status {int(status or 0)}"), True)
            return
        why = self.why_stopped(session)
        if why is not None:
            self.run.report("gap", why=why)
        # A limit on coverage fails a run in this way, and is not meant for a few of its tests.
        is_failed_by_plugin = session.testsfailed > self.failures or (status == FAILED and self.failures == 0)
        if not self.run.is_narrowed and is_failed_by_plugin and why is None:
            self.fail(
                "was failed by a plugin", fault_of_text("A plugin failed the run, as a limit on coverage does"), False
            )
        if self.run.is_narrowed and self.failures == 0 and why is None:
            outcome.force_result(PASSED)
        self.run.report("finished")

    def why_stopped(self, session):
        if "during collection" in (self.interruption or ""):
            return "pytest runs nothing when a file does not load (pass --continue-on-collection-errors)"
        if session.shouldfail or "stopping after" in (self.interruption or ""):
            return "pytest stopped at a failure (drop -x and --maxfail)"
        return self.interruption and f"pytest was stopped ({self.interruption})"

    def pytest_sessionstart(self, session):
        self.session = session

    def pytest_keyboard_interrupt(self, excinfo):
        self.interruption = fault_of_text(message_of(excinfo.value))["message"]

    def pytest_internalerror(self, excinfo):
        self.fail("crashed", fault_of(excinfo.value, [], self.run.tree), stops_tests=True)

    def pytest_collectreport(self, report):
        self.failures += report.failed

    def pytest_runtest_logreport(self, report):
        self.failures += report.failed
        if report.when == "???":  # Its worker has died.
            file, _, name = report.nodeid.partition("::")
            scope = self.tests.scope_of(self.session.config.rootpath / file)
            self.run.ended(scope, name, {None: [{"outcome": "failed", "fault": fault_of_text("Its worker crashed")}]})

    @optional
    def pytest_xdist_setupnodes(self, config):
        config.pluginmanager.unregister(self.tests)
        set_variables({"PYTHONPATH": self.run.variables.get("PYTHONPATH"), RUN_VARIABLE: self.run.id})

    @optional
    def pytest_testnodedown(self, node, error):
        if not error and RUN_VARIABLE not in getattr(node, "workeroutput", {}):
            self.run.report("gap", why="a worker of xdist could not be observed (run it on this box)")

    def pytest_unconfigure(self):
        set_variables({RUN_VARIABLE: None})


class Tests:
    """Sees the tests, and narrows them, in each process that runs some."""

    def __init__(self, run):
        self.run = run
        self.scopes = {}
        self.names = {}
        self.results = {}
        self.latest = {}
        self.load_fault = None
        self.reports_collection = True

    def scope_of(self, path):
        if path not in self.scopes:
            self.scopes[path] = os.path.relpath(path, self.run.folder)
        return self.scopes[path]

    def name_of(self, item):
        return self.scope_of(item.path), item.nodeid.partition("::")[2] or item.name

    def pytest_configure(self, config):
        if hasattr(config, "workerinput"):
            config.workeroutput[RUN_VARIABLE] = True
            self.reports_collection = config.workerinput["workerid"] == "gw0"

    def is_wanted(self, path):
        scope = self.scope_of(path)
        if self.run.picked is None:
            return scope not in self.run.spared
        return os.path.basename(scope) in (".", "..") or any(
            f"{each}/".startswith(f"{scope}/") for each in self.run.picked
        )

    @first
    def pytest_ignore_collect(self, collection_path, config):
        if self.is_wanted(collection_path) or collection_path.name == "__init__.py":
            return None
        # A path that the command names must still be found.
        named = (os.path.join(self.run.folder, each.partition("::")[0]) for each in config.args)
        return None if any(f"{os.path.normpath(each)}/".startswith(f"{collection_path}/") for each in named) else True

    def pytest_exception_interact(self, node, call, report):
        error = call.excinfo.value
        if report.when == "collect":
            error = (error.__cause__ or error) if type(error).__name__ == "CollectError" else error
            self.load_fault = (report, self.scope_of(node.path), fault_of(error, [str(node.path)], self.run.tree))
        elif report.failed and self.latest.get("outcome") == "failed":
            own_files = [str(node.path), str(node.reportinfo()[0])]
            # Of a fixture that is not found. A list of all others follows, which any change may alter.
            message = getattr(report.longrepr, "errorstring", "").partition("\n")[0]
            self.latest["fault"] = fault_of(error, own_files, self.run.tree, message)

    def pytest_collectreport(self, report):
        if not report.failed or not self.reports_collection:
            return
        has_fault = self.load_fault is not None and self.load_fault[0] is report
        scope, fault = self.load_fault[1:] if has_fault else (report.nodeid, fault_of_text(report.longreprtext))
        self.run.report("error", scope=scope, how="could not be collected", fault=fault, stopsTests=True)

    @wrapper
    def pytest_collection_modifyitems(self, items):
        yield
        if self.run.picked is not None:
            items[:] = [item for item in items if self.run.is_picked(*self.name_of(item))]
        elif self.run.spared:
            items[:] = [item for item in items if self.is_wanted(item.path)]

    def pytest_collection_finish(self, session):
        if self.reports_collection:
            self.run.found(map(self.name_of, session.items))

    @wrapper
    def pytest_runtest_protocol(self, item):
        scope, name = self.name_of(item)
        self.results = {}
        self.run.report("begun", scope=scope, name=name)
        outcome = yield
        if self.results and outcome.excinfo is None:
            self.run.ended(scope, name, self.results)

    @first
    def pytest_runtest_logreport(self, report):
        if report.outcome not in ("passed", "failed", "skipped"):  # A plugin is about to run it again.
            self.results = {}
        elif not report.passed or report.when == "call":
            # pytest fails a test for its subtests' sake, which is no failure of its own.
            is_for_subtests = report.failed and isinstance(report.longrepr, str) and "failed subtest" in report.longrepr
            self.latest = {"outcome": "passed"} if is_for_subtests else result_of(report)
            self.results.setdefault(subtest_label(report), []).append(self.latest)


def attach(config_module):
    from _pytest import __version__

    if __version__.split(".")[0] not in KNOWN_VERSIONS:
        return
    get_config = config_module.get_config

    def get_observed_config(*args, **options):
        config = get_config(*args, **options)
        joined = os.environ.pop(RUN_VARIABLE, None)
        run = Run.enter("pytest", joined)
        if run is not None:
            tests = Tests(run)
            config.pluginmanager.register(tests, "boxsync-tests")
            if reach is not None:
                config.pluginmanager.register(reach.Reach(run), "boxsync-reach")
            if joined is None:
                config.pluginmanager.register(Session(run, tests), "boxsync-session")
        return config

    config_module.get_config = get_observed_config
