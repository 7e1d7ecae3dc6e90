-- Spreads one table over two SpateDB servers on this machine. Run it on the PostgreSQL that is to coordinate them:
--
--     psql -v port0=5433 -v port1=5434 -v password="$SPATEDB_PASSWORD" -f examples/shards.sql
--
-- Its database must have the locale C, and each shard must have the table already, from shard.sql.

CREATE EXTENSION postgres_fdw;

CREATE SERVER shard0 FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '127.0.0.1', port :'port0', dbname 'postgres', batch_size '1000', async_capable 'true');
CREATE SERVER shard1 FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '127.0.0.1', port :'port1', dbname 'postgres', batch_size '1000', async_capable 'true');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard0 OPTIONS (user 'postgres', password :'password');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard1 OPTIONS (user 'postgres', password :'password');

CREATE TABLE event (id bigint NOT NULL, kind text NOT NULL, amount numeric) PARTITION BY HASH (id);
CREATE FOREIGN TABLE event0 PARTITION OF event FOR VALUES WITH (MODULUS 2, REMAINDER 0)
    SERVER shard0 OPTIONS (table_name 'event');
CREATE FOREIGN TABLE event1 PARTITION OF event FOR VALUES WITH (MODULUS 2, REMAINDER 1)
    SERVER shard1 OPTIONS (table_name 'event');
