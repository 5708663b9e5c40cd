"""A scriptable HTTP proxy, which adds to a server the behaviour that it lacks."""

import contextlib
import http.client
import select
import socket
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "keep-alive", "expect", "accept-encoding"}


@dataclass
class Call:
    method: str
    path: str
    headers: dict  # By lower-case name.
    body: bytes

    @property
    def action(self):
        return f"{self.method} {self.path.partition('?')[0]}"


@dataclass
class Reply:
    status: int = 200
    body: bytes | Iterator[bytes] = b""
    headers: dict = field(default_factory=dict)


class Drop(Exception):
    """Raised by a handler to close the connection with no reply."""


class Hang(Exception):
    """Raised by a handler to give no reply for as long as the client waits."""


class Proxy:
    """Records each call and passes it through the handlers, the latest first, to the upstream server.

    A handler is a function (call, forward) -> Reply, where forward(call) asks the rest of the chain.
    A handler that raises anything but Drop or Hang fails the test when the proxy closes.
    """

    call_type = Call

    def __init__(self, upstream_port):
        self.calls = []
        self._upstream_port = upstream_port
        self._handlers = []
        self._crashes = []
        self._closed = False
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed = True
        self._server.shutdown()
        self._server.server_close()
        if self._crashes:
            raise RuntimeError(f"a proxy handler crashed:\n{self._crashes[0]}")

    @property
    def actions(self):
        return [call.action for call in self.calls]

    def use(self, handler):
        """Has handler see every call. Returns a function that removes it."""
        self._handlers.append(handler)
        return lambda: self._handlers.remove(handler)

    def on(self, action, handler, times=None):
        """Has handler, or a ready Reply, answer an action: always, or the next few times."""
        answered = []

        def filtered(call, forward):
            if call.action != action or len(answered) == times:
                return forward(call)
            answered.append(call)
            return handler if isinstance(handler, Reply) else handler(call, forward)

        return self.use(filtered)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self._upstream_port)

    def upstream(self, call):
        connection = self.connect()
        headers = {name: value for name, value in call.headers.items() if name not in HOP_HEADERS}
        connection.request(call.method, call.path, call.body or None, headers)
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders() if name.lower() not in HOP_HEADERS}
        if "watch=true" in call.path:
            return Reply(response.status, _stream(connection, response), headers)
        with contextlib.closing(connection):
            return Reply(response.status, response.read(), headers)

    def _answer(self, call, handlers):
        if not handlers:
            return self.upstream(call)
        return handlers[-1](call, lambda passed: self._answer(passed, handlers[:-1]))


def _stream(connection, response):
    with contextlib.closing(connection):
        yield from iter(response.read1, b"")


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """Clients that are killed in mid-request are part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    default_request_version = "HTTP/1.1"  # So that a TLS greeting gets a status line, as from real servers.
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server.proxy
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        call = proxy.call_type(self.command, self.path, headers, self.rfile.read(length))
        if len(call.body) < length:
            raise ConnectionError("the client went away in mid-request")
        proxy.calls.append(call)
        try:
            reply = proxy._answer(call, list(proxy._handlers))
        except Hang:
            while not proxy._closed and not select.select([self.connection], [], [], 0.1)[0]:
                pass
        except Drop:
            pass
        except Exception:
            proxy._crashes.append(traceback.format_exc())
        else:
            self.send_reply(reply)
            return
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def send_reply(self, reply):
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if isinstance(reply.body, bytes):
            self.send_header("content-length", len(reply.body))
            self.end_headers()
            self.wfile.write(reply.body)
            return
        self.send_header("connection", "close")
        self.end_headers()
        for chunk in reply.body:
            self.wfile.write(chunk)
