# Tells what each test file imports and reads. Python keeps a module, and what that has read, for all later tests.
# So each is also put down to the file whose code asked for it, and whoever imports that file reaches it too.
import builtins
import importlib
import json
import os
import sys
from os import write
from os.path import isfile, realpath

EVERY_TEST, ANYTHING = "", "*"
READS = {"open", "sqlite3.connect", "os.link"}
UNSEEN = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "socket.connect"}
NOT_SOURCES = ("/site-packages/", "/__pycache__/", "/.pytest_cache/", ".egg-info/", ".dist-info/")
# Python has no audit event for a stat, so a test file that asks for a size may depend on any file.
SIZES = {"st_size", "getsize"}

encode = json.JSONEncoder().encode


def asks_for_size(code):
    names, inner = getattr(code, "co_names", ()), getattr(code, "co_consts", ())
    return not SIZES.isdisjoint(names) or any(map(asks_for_size, inner))


class Reach:
    def __init__(self, run):
        self.run = run
        self.test_file = EVERY_TEST
        self.paths = {}
        self.told = set()
        self.is_on = True
        sys.addaudithook(self.audit)
        self.watch_imports()

    def in_tree(self, place):
        if place in self.paths:
            return self.paths[place]
        path = realpath(os.fsdecode(place))
        is_own = path.startswith(self.run.tree + "/") and not any(each in path for each in NOT_SOURCES) and isfile(path)
        found = path[len(self.run.tree) + 1 :] if is_own else None
        if os.path.isabs(place) or str(place).startswith("<"):
            self.paths[place] = found
        return found

    def asker(self):
        frame = sys._getframe()
        while frame is not None and self.in_tree(frame.f_code.co_filename) is None:
            frame = frame.f_back
        return frame and self.in_tree(frame.f_code.co_filename)

    def tell(self, reader, reads):
        if reader is not None and (reader, reads) not in self.told:
            self.told.add((reader, reads))
            write(self.run.events, (encode({"reader": reader, "reads": reads}) + "\n").encode())

    def note(self, place):
        """No trouble here may reach the tests."""
        try:
            reads = self.is_on and (place if place is ANYTHING else self.in_tree(place))
            asker = reads and self.asker()
            # pytest starts its own workers, so outside a test file only the project's code counts.
            if reads and (asker or self.test_file or reads is not ANYTHING):
                self.tell(asker, reads)
                self.tell(EVERY_TEST if reads.endswith("conftest.py") else self.test_file, reads)
        except Exception:
            pass

    def audit(self, event, args):
        if event in READS and not isinstance(args[0], int):
            self.note(args[0])
        elif event == "exec":
            source = getattr(args[0], "co_filename", "")
            self.note(source)
            if self.paths.get(source) == self.test_file and asks_for_size(args[0]):
                self.note(ANYTHING)
        elif event in UNSEEN or (event == "import" and args[0].startswith("multiprocessing.popen_")):
            self.note(ANYTHING)

    def note_module(self, name):
        while name:
            # Asking a lazy module for an attribute would load it.
            module = sys.modules.get(name)
            if issubclass(type(module), type(sys)):
                self.note(object.__getattribute__(module, "__dict__").get("__file__") or "<none>")
            name = name.rpartition(".")[0]

    def watch_imports(self):
        by_statement, by_name = builtins.__import__, importlib._bootstrap._gcd_import

        def statement(name, globals=None, locals=None, fromlist=(), level=0):
            __tracebackhide__ = True
            module = by_statement(name, globals, locals, fromlist, level)
            whole = getattr(module, "__name__", name) if level else name
            self.note_module(whole)
            for each in getattr(module, "__all__", ()) if "*" in (fromlist or ()) else fromlist or ():
                if f"{whole}.{each}" in sys.modules:
                    self.note_module(f"{whole}.{each}")
            return module

        def named(name, package=None, level=0):
            __tracebackhide__ = True
            module = by_name(name, package, level)
            self.note_module(getattr(module, "__name__", name) if level else name)
            return module

        builtins.__import__, importlib._bootstrap._gcd_import = statement, named

    def within(self, path):
        outer, self.test_file = self.test_file, self.in_tree(str(path)) or EVERY_TEST
        self.note(str(path))
        yield
        self.test_file = outer

    def pytest_make_collect_report(self, collector):
        yield from self.within(collector.path)

    def pytest_runtest_protocol(self, item):
        yield from self.within(item.path)

    def pytest_fixture_setup(self, fixturedef):
        # Later test files find it made.
        is_kept = fixturedef.scope in ("session", "package")
        yield from self.within("<all>" if is_kept else f"{self.run.tree}/{self.test_file}")

    def pytest_runtestloop(self):
        yield
        self.is_on = False

    def pytest_unconfigure(self):
        self.is_on = False

    for hook in (pytest_make_collect_report, pytest_runtest_protocol, pytest_fixture_setup, pytest_runtestloop):
        hook.pytest_impl = {"hookwrapper": True, "trylast": True}
    del hook
