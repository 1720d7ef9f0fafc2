"""Times Winnow against itself: on one thread and on several, with one client and with many.

It takes the arguments of queries.py, and queries that only read. The point query looks up one value of the first column of the largest table.
"""

import concurrent.futures
import statistics
import threading

from queries import identifier, loaded_winnow, measure, parse_arguments, timed

CLIENTS = 32
POINT_QUERIES = 500


def mean_times(server, arguments):
    """Returns the mean time with one worker and with all. They take turns, so that a slow spell of the machine falls on both."""
    def time_with(workers, query):
        connection.execute(f"SET winnow.workers = {workers}")
        return measure(connection, query.texts * 2)[0]

    with server.connect() as connection:
        pairs = [(time_with(1, query), time_with(arguments.threads, query)) for query in arguments.chosen]
    return map(statistics.geometric_mean, zip(*pairs))


def throughput(server, arguments, clients):
    """Returns the queries a second, when some clients share out the same list."""
    texts = [sql for query in arguments.chosen for sql in query.texts] * 4

    def run(share):
        with server.connect() as connection:
            for sql in share:
                connection.execute(sql).fetchall()

    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        seconds, _ = timed(lambda: list(pool.map(run, (texts[client::clients] for client in range(clients)))))
    return len(texts) / seconds


def point_times(server, arguments):
    """Returns the milliseconds of point queries, sorted, while another client runs the first query again and again."""
    table = identifier(max(arguments.tables, key=lambda name: arguments.tables[name].stat().st_size))
    stop = threading.Event()

    def scan():
        with server.connect() as connection:
            while not stop.is_set():
                connection.execute(arguments.chosen[0].texts[0]).fetchall()

    with server.connect() as connection, concurrent.futures.ThreadPoolExecutor() as pool:
        column = identifier(connection.execute(f"SELECT * FROM {table} LIMIT 0").description[0].name)
        keys = connection.execute(f"SELECT {column} FROM {table} ORDER BY random() LIMIT {POINT_QUERIES}").fetchall()
        scanning = pool.submit(scan)
        try:
            lookup = f"SELECT * FROM {table} WHERE {column} = %s"
            return sorted(timed(lambda: connection.execute(lookup, key).fetchall())[0] * 1000 for key in keys)
        finally:
            stop.set()
            scanning.result()


def main():
    arguments = parse_arguments(__doc__)
    with loaded_winnow(arguments) as server:
        alone, together = mean_times(server, arguments)
        print(f"1 thread {alone:.1f} ms, {arguments.threads} threads {together:.1f} ms: {alone / together:.2f} times as fast")
        one, many = throughput(server, arguments, 1), throughput(server, arguments, CLIENTS)
        print(f"1 client {one:.1f} queries/s, {CLIENTS} clients {many:.1f}: {many / one:.2f} times as many")
        times = point_times(server, arguments)
        print(f"a point query beside a scan: median {statistics.median(times):.1f} ms, "
              f"p99 {times[len(times) * 99 // 100]:.1f} ms, worst {times[-1]:.1f} ms")


if __name__ == "__main__":
    main()
