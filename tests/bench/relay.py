"""A loopback relay that puts a server at a distance."""

import contextlib
import queue
import socket
import socketserver
import threading
import time


@contextlib.contextmanager
def relay(port, round_trip):
    """Yields a port from which every byte takes half the round trip, in seconds, to reach the other one."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                for end in (self.request, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                time.sleep(round_trip)  # TCP's own handshake, which loopback has answered at once.
                replies = threading.Thread(target=_carry, args=(server, self.request, round_trip / 2), daemon=True)
                replies.start()
                _carry(self.request, server, round_trip / 2)
                replies.join()

    with _Server(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256


def _carry(source, destination, delay):
    """Reads on while earlier bytes are under way, so the delay limits neither bandwidth nor overlap."""
    under_way = queue.SimpleQueue()

    def deliver():
        with contextlib.suppress(OSError):
            for due, data in iter(under_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)

    deliverer = threading.Thread(target=deliver, daemon=True)
    deliverer.start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            under_way.put((time.monotonic() + delay, data))
    under_way.put(None)
    deliverer.join()
