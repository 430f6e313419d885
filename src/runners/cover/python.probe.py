# Says which lines of the files that were asked about are code, and writes each down when it first runs.
import ast
import io
import json
import os
import sys
import threading
import tokenize
import warnings
from dis import findlinestarts
from os import write

FOLDER = globals()["FOLDER"]
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
WORDS = (tokenize.NAME, tokenize.NUMBER, tokenize.STRING, getattr(tokenize, "FSTRING_START", None))

with open(FOLDER + "/settings.json", "rb") as file:
    settings = json.load(file)
asked = {f"{settings['tree']}/{each['path']}": each["path"] for each in settings["cover"] if each["path"][-3:] == ".py"}
sightings = os.open(FOLDER + "/cover/sightings.jsonl", os.O_WRONLY | os.O_APPEND)
encode, realpath, read = json.JSONEncoder().encode, os.path.realpath, io.open


def report(seen, path, lines):
    try:
        write(sightings, (encode({"seen": seen, "path": path, "lines": sorted(lines)}) + "\n").encode())
    except OSError:
        pass  # The tests have closed it.


def compiled_lines(code):
    own = {line for _, line in findlinestarts(code)}
    return own.union(*(compiled_lines(each) for each in code.co_consts if isinstance(each, type(code))))


def first_line(node):
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def does_nothing(node):
    """A docstring, a type, or the `...` of a stub."""
    if isinstance(node, DEFINITIONS):
        return all(map(does_nothing, node.body))
    if isinstance(node, ast.If):
        return getattr(node.test, "id", getattr(node.test, "attr", None)) == "TYPE_CHECKING"
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or (isinstance(node, ast.AnnAssign) and node.value is None) or type(node).__name__ == "TypeAlias"


def statements(nodes):
    """Each with its own lines, which end where those that it holds begin."""
    for node in nodes:
        if does_nothing(node):
            yield from statements(getattr(node, "orelse", []))
            continue
        names = ("body", "cases", "handlers", "orelse", "finalbody")
        inner = [each for name in names for each in getattr(node, name, [])]
        head = getattr(node, "pattern", node)
        start = first_line(head)
        end = first_line(getattr(inner[0], "pattern", inner[0])) - 1 if inner else node.end_lineno
        if not hasattr(node, "finalbody"):
            yield node, range(start, max(start, end) + 1)
        yield from statements(inner)


class Source:
    """A statement runs as a whole, and the head of a function when that is called."""

    def __init__(self, file):
        self.path = asked[file]
        with read(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = source.read()
            tree = ast.parse(text)
            compiled = compiled_lines(compile(tree, "<boxsync>", "exec", dont_inherit=True))
        worded = {each.start[0] for each in tokenize.tokenize(io.BytesIO(text).readline) if each.type in WORDS}
        self.by_line, self.by_call, heads = {}, {}, set()
        for node, lines in statements(tree.body):
            if isinstance(node, DEFINITIONS):
                self.by_call[node.name, lines[0]] = worded.intersection(lines)
                heads.update(lines)
            elif compiled.intersection(lines):
                self.by_line.update(dict.fromkeys(lines, worded.intersection(lines) - heads))
        self.code = set().union(*self.by_line.values(), *self.by_call.values())

    def see(self, waiting, key):
        lines = waiting.pop(key, None)
        if lines:
            report("ran", self.path, lines)


def source_at(file):
    try:
        return Source(file) if file in asked else None
    except Exception:
        return None  # It is for another version of Python, and nothing is said of it.


sources = {}


def source_of(code):
    name = code.co_filename
    if name not in sources:
        sources[name] = None
        sources[name] = source_at(realpath(name)) if name.endswith(".py") else None
    return sources[name]


def see_call(code):
    source = source_of(code)
    if source:
        source.see(source.by_call, (code.co_name, code.co_firstlineno))
    return source


def monitor(monitoring):
    """From Python 3.12. Each place is heard of once, and then runs at full speed."""
    tool = next(each for each in (4, 3, 2) if monitoring.get_tool(each) is None)

    def on_start(code, _):
        if see_call(code):
            monitoring.set_local_events(tool, code, monitoring.events.LINE)
        return monitoring.DISABLE

    def on_line(code, line):
        source = source_of(code)
        source.see(source.by_line, line)
        return monitoring.DISABLE

    monitoring.use_tool_id(tool, "boxsync")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    monitoring.set_events(tool, monitoring.events.PY_START)


def trace():
    def on_call(frame, event, _):
        return on_line if see_call(frame.f_code) else None

    def on_line(frame, event, _):
        if event == "line":
            source = sources[frame.f_code.co_filename]
            source.see(source.by_line, frame.f_lineno)
        return on_line

    def take_back(frame, event, _):
        if sys.gettrace() is not on_call:
            sys.settrace(on_call)
        sys.setprofile(None)
        if event == "call":
            frame.f_trace = on_call(frame, event, None)

    # A thread has one tracer, which the project's own coverage tool would take.
    sys.addaudithook(lambda event, _: sys.setprofile(take_back) if event == "sys.settrace" else None)
    threading.settrace(on_call)
    sys.settrace(on_call)


def list_code():
    """Once for each version of Python, since the first to start may be too old for the project."""
    try:
        os.mkdir(f"{FOLDER}/cover/listed-{sys.hexversion}")
    except FileExistsError:
        return
    for source in filter(None, map(source_at, asked)):
        report("code", source.path, source.code)


if asked:
    list_code()
    monitor(sys.monitoring) if hasattr(sys, "monitoring") else trace()
