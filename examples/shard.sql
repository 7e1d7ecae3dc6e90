-- One shard's part of the table that shards.sql spreads. Run it on each, with its number:
--
--     psql -p 5433 -v shard=0 -v shards=2 -f examples/shard.sql

CREATE TABLE event (
    id bigint PRIMARY KEY,
    kind text NOT NULL,
    amount numeric,
    -- How PostgreSQL's hash partitioning routes one bigint. The sum wraps at 2^64.
    CONSTRAINT belongs_here CHECK (
        (hashint8extended(id, 8816678312871386365) + 18446744073709551616 + 5305509591434766563)
            % 18446744073709551616 % :shards = :shard
    )
);
