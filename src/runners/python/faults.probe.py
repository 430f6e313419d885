# Makes a fault of an exception itself, so that it is the same however the runner prints tracebacks.
import ast
import functools
import os
import re
import traceback
from tokenize import open as open_source

MOST_MESSAGE_LENGTH = 20_000
MOST_FRAMES = 10
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def fault_of_text(text, **place):
    return {"message": COLOUR.sub("", text).strip()[:MOST_MESSAGE_LENGTH], **place}


@functools.lru_cache(maxsize=4)
def parse(file):
    with open_source(file) as source:
        text = source.read()
    return text.split("\n"), [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]


def statement_at(file, line):
    """All lines of a simple statement, and only the head of one that holds others."""
    lines, statements = parse(file)
    around = [node for node in statements if node.lineno <= line <= node.end_lineno]
    last = around[-1] if around and not hasattr(around[-1], "body") else None
    return " ".join(each.strip() for each in (lines[last.lineno - 1 : last.end_lineno] if last else [lines[line - 1]]))


def message_of(error):
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    if hasattr(error, "example") and hasattr(error, "got"):
        return f"{error.example.source}Expected: {error.example.want}Got: {error.got}"
    if hasattr(error, "example") and hasattr(error, "exc_info"):
        return error.example.source + message_of(error.exc_info[1])
    members = getattr(error, "exceptions", None) or getattr(error, "failures", None)
    inner = [each for each in members if isinstance(each, BaseException)] if isinstance(members, (list, tuple)) else []
    return "".join(traceback.format_exception_only(type(error), error) + [message_of(each) for each in inner])


def place_of(error, own_files, tree):
    frames = [
        (os.path.abspath(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        return {
            "file": os.path.abspath(error.filename),
            "line": error.lineno or 1,
            "statement": (error.text or "").strip(),
        }
    in_tree = [each for each in frames if each[0].startswith(tree + "/") and "-packages/" not in each[0]]
    own = [each for each in frames if each[0] in own_files] or [each for each in in_tree if os.path.isfile(each[0])]
    if not own:
        return {}
    # Two calls of one helper fail at the same statement, and only their callers tell them apart.
    statement = "\n".join(statement_at(*each) for each in own[:MOST_FRAMES])
    return {"file": own[-1][0], "line": own[-1][1], "statement": statement[:MOST_MESSAGE_LENGTH]}


def fault_of(error, own_files, tree, message=None):
    """It runs the project's `__str__` and reads its sources, and neither may break the run."""
    fault = fault_of_text(type(error).__name__)
    try:
        fault = fault_of_text(message or message_of(error))
        fault.update(place_of(error, own_files, tree))
    except Exception:
        pass
    return fault
