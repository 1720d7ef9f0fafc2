"""A generated forum, whose joins are skewed and many-to-many, and random queries on it with their true counts.

Each user has an activity drawn from a power law, and each post a popularity. All else depends on those, so filters favour some keys.
"""

import random

from join_trees import Query

TABLES = """
    SELECT setseed(0.17);
    CREATE TEMP TABLE people AS SELECT id::int AS id, (1 - random()) ** -1.15 AS activity FROM range(1, {users} + 1) t(id);
    CREATE TABLE users AS
    SELECT id, floor(activity * (1 + 20 * random()))::int AS reputation, floor(activity / 20 * random())::int AS downvotes,
           floor(1500 * (1 - random() ** 2) / (1 + ln(activity) / 3))::int AS joined FROM people;
    CREATE TEMP TABLE turns AS SELECT row_number() OVER (ORDER BY id) AS turn, id AS user_id FROM people, range(least(activity, 20000)::int);
    CREATE TEMP MACRO any_turn() AS 1 + floor(random() * (SELECT count(*) FROM turns));
    CREATE TEMP TABLE topics AS
    SELECT row_number() OVER (ORDER BY day, user_id)::int AS id, user_id, day, (1 - random()) ** -0.6 * reputation ** 0.1 AS popularity
    FROM (SELECT user_id, reputation, joined + floor(random() * (1500 - joined))::int AS day FROM turns JOIN users ON id = user_id WHERE random() < 0.25);
    CREATE TABLE posts AS
    SELECT id, user_id, day, floor(popularity * 3 * random())::int - 1 AS score, floor(popularity ** 1.5 * 80 * random())::int AS views,
           1 + (random() < 0.6)::int AS kind FROM topics;
    CREATE TABLE badges AS SELECT id AS user_id, floor(1500 * random() ** 0.7)::int AS day FROM people, range(floor(sqrt(activity) * 1.4)::int);
    CREATE TABLE comments AS
    SELECT post_id, user_id, day, floor(-ln(1 - random()) * popularity ** 0.3 * 0.6)::int AS score
    FROM (SELECT id AS post_id, popularity, day + floor(random() ** 4 * 100)::int AS day, any_turn() AS turn
          FROM topics, range(floor(popularity * 0.8)::int)) JOIN turns USING (turn);
    CREATE TABLE votes AS
    SELECT id AS post_id, CASE WHEN random() < 0.1 THEN (SELECT min(id) FROM people) + floor(random() ** 3 * {users})::int END AS user_id,
           day + floor(random() ** 3 * 400)::int AS day, 1 + floor(random() ** 3 * 6)::int AS kind FROM topics, range(floor(popularity * 1.3)::int);
    CREATE TABLE links AS
    SELECT a.id AS post_id, a.day, 1 + (random() < 0.1)::int AS kind FROM topics a, range(floor(popularity / 6)::int)
"""
FILTERED = {"users": ["reputation", "downvotes", "joined"], "posts": ["day", "score", "views", "kind"], "badges": ["day"],
            "comments": ["day", "score"], "votes": ["day", "kind"], "links": ["day", "kind"]}
# The columns that hold each kind of key.
KEYS = [{"users": "id", "posts": "user_id", "badges": "user_id", "comments": "user_id", "votes": "user_id"},
        {"posts": "id", "comments": "post_id", "votes": "post_id", "links": "post_id"}]


def generate(duck, users):
    duck.execute("SET threads = 1")
    duck.execute(TABLES.format(users=users))


def random_queries(duck, count, sizes, seed):
    rng = random.Random(seed)
    values = {(table, column): duck.sql(f"SELECT quantile_disc({column}, {[i / 50 for i in range(1, 50)]}) FROM {table}").fetchone()[0]
              for table, columns in FILTERED.items() for column in columns}
    for _ in range(count):
        tables, joins, size = [rng.choice(list(FILTERED))], [], rng.choice(sizes)
        while len(tables) < size:
            keys = rng.choice(KEYS)
            new, old = rng.choice(list(keys)), rng.choice(tables)
            if new not in tables and old in keys:
                tables.append(new)
                joins.append((new, keys[new], old, keys[old]))
        yield Query({table: [f"{table}.{column} {rng.choice(['<=', '>=', '='] if len(set(values[table, column])) < 20 else ['<=', '>='])} "
                             f"{rng.choice(values[table, column])}" for column in FILTERED[table] if rng.random() < 0.35] for table in tables}, joins, {table: table for table in tables})
