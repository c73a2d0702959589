"""Debugs a compute and then a fragment shader with debugpy's Debug Adapter Protocol client."""

import queue
import socket
import sys

from debugpy.common import messaging

events = queue.Queue()


class Handlers:
    def event(self, event):
        events.put(event)


def wait_for(name):
    while (event := events.get(timeout=60)).event != name:
        pass
    return event.body


def stop():
    """The thread that stopped, its stack, and a function that evaluates in its top frame."""
    thread = wait_for("stopped")["threadId"]
    frames = channel.request("stackTrace", {"threadId": thread})["stackFrames"]

    def evaluate(expression):
        return channel.request("evaluate", {"expression": expression, "frameId": frames[0]["id"]})["result"]

    return thread, [(frame["name"], frame["line"]) for frame in frames], evaluate


connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
channel = messaging.JsonMessageChannel(messaging.JsonIOStream.from_socket(connection), Handlers())
channel.start()
channel.request("initialize", {"adapterID": "cranepipe"})
wait_for("initialized")
channel.request("attach", {})
for path, line, condition in [("/src/light.comp", 5, "invocation == (37, 0, 0)"), ("/src/tint.frag", 4, "pixel == (2, 1)")]:
    channel.request("setBreakpoints", {"source": {"path": path}, "breakpoints": [{"line": line, "condition": condition}]})
channel.request("configurationDone", {})

thread, stack, evaluate = stop()
assert stack == [("shade", 5), ("main", 12)], stack
assert evaluate("light.color.x") == "37.0"
channel.request("continue", {"threadId": thread})

thread, stack, evaluate = stop()
assert stack == [("main", 4)], stack
assert evaluate("uv") == "(0.625, 0.375)" and evaluate("red") == "0.3125"
channel.request("next", {"threadId": thread})
thread, stack, evaluate = stop()
assert evaluate("color.rb") == "(0.3125, 0)", evaluate("color")
channel.request("disconnect", {})
