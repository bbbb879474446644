"""A loopback proxy in front of a database, which can go quiet as a broken network does."""

import select
import socket
import time
from contextlib import suppress
from threading import Thread


class Relay:
    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        # While it is quiet, a connection that sends anything is lost for good, and neither end is told.
        self.quiet = False
        self.quiet_after, self.swallowed = None, 0
        self.clients, self.most_clients, self.accepted_at = set(), 0, []
        self._peers, self._stopping = {}, False
        self._thread = Thread(target=self._run)

    def _run(self):
        while not self._stopping:
            # Hang-ups are seen before new connections are counted.
            ready = select.select([self._listener, *self._peers], [], [], 0.05)[0]
            if ready == [self._listener]:
                self._accept()
            for end in ready:
                if end in self._peers:
                    self._pass_on(end)

    def _accept(self):
        client, _ = self._listener.accept()
        self.accepted_at.append(time.monotonic())
        self.clients.add(client)
        self.most_clients = max(self.most_clients, len(self.clients))
        self._peers[client] = None
        if not self.quiet:
            try:
                server = socket.create_connection(self._target)
            except OSError:
                self._close(client)
                return
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._peers |= {client: server, server: client}

    def _pass_on(self, end):
        if self.quiet and (peer := self._peers[end]):
            self._peers |= {end: None, peer: None}
        peer = self._peers[end]
        with suppress(OSError):
            if data := end.recv(1 << 16):
                if peer:
                    peer.sendall(data)
                else:
                    self.swallowed += len(data)
                if self.quiet_after and self.quiet_after in data:
                    self.quiet, self.quiet_after = True, None
                return
        for one in filter(None, (end, peer)):
            self._close(one)

    def _close(self, end):
        del self._peers[end]
        self.clients.discard(end)
        end.close()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        for end in [self._listener, *self._peers]:
            end.close()
