CREATE TABLE events (
    id      bigint,
    ts      timestamp,
    tenant  integer,
    user_id bigint,
    session text,
    url     text,
    level   text,
    latency double precision,
    bytes   integer,
    message text
);
