"""A PostgreSQL that publishes, for the tests and the benchmark of subscriptions."""

import signal
import time

from servers import PostgreSQL


class Publisher(PostgreSQL):
    """It keeps its port when it starts again."""

    def __init__(self, **settings):
        super().__init__()
        self.settings = {"wal_level": "logical", **settings}

    def command(self):
        self.fixed_port = self.port
        return [*super().command(), *(f"--{name}={value}" for name, value in self.settings.items())]

    def crash(self):
        """Stops without a checkpoint, so that the next start recovers and slots go back to their last saved positions."""
        process, self.process = self.process, None
        process.send_signal(signal.SIGQUIT)
        process.wait()


def wait_until(condition, seconds=20, pause=0.02, explain=lambda: ""):
    """Returns the first true result of the condition."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {seconds} s in vain\n{explain()}")
        time.sleep(pause)
    return result
