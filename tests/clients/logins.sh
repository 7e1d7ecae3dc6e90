# shellcheck shell=bash
# psql and JDBC log in with SCRAM over TLS, and check the server's certificate. Roles and grants survive a dump.
. "$(dirname "$0")/common.sh"

sql <<'SQL'
CREATE ROLE readers;
CREATE USER ann PASSWORD 'pässword' IN ROLE readers;
CREATE USER late PASSWORD 'pässword' VALID UNTIL '2001-01-01';
ALTER ROLE ann SET work_mem = '2MB';
CREATE TABLE note (id serial, body text, secret text);
GRANT SELECT (id, body), INSERT ON note TO readers;
GRANT USAGE ON note_id_seq TO ann WITH GRANT OPTION;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO readers;
SQL
prints 'readers=r/postgres' psql -X -c '\dp note' -c '\du' -c '\drg' -c '\ddp'
dump() { pg_dumpall --restrict-key=fixed | grep -Ev '^(CREATE|ALTER) ROLE postgres'; }
dump >"$SCRATCH/dump.sql"

SPATEDB_PASSWORD=first start_spatedb secure --auth scram-sha-256 --tls required
export PGPORT=$port PGPASSWORD=first PGSSLMODE=verify-full PGSSLROOTCERT=$SCRATCH/secure/server.crt
export PGCHANNELBINDING=require PGREQUIREAUTH=scram-sha-256
sql --file="$SCRATCH/dump.sql" >/dev/null
dump | diff - "$SCRATCH/dump.sql"
sql -c "ALTER ROLE ann IN DATABASE postgres SET work_mem = '3MB'"

refused() {
    psql -X -w -c '' "$2" 2>"$SCRATCH/refusal" && same "a login with $2" refused accepted
    prints "$1" cat "$SCRATCH/refusal"
}
export PGUSER=ann PGPASSWORD=pässword
answers "SELECT current_user, ssl, current_setting('work_mem') FROM pg_stat_ssl WHERE pid = pg_backend_pid()" 'ann|t|3MB'
PGSSLNEGOTIATION=direct answers 'SELECT count(id) FROM note' 0
refused 'password authentication failed' password=wrong
refused 'password authentication failed' user=nobody
refused 'password authentication failed' user=late
refused 'requires TLS' 'sslmode=disable channel_binding=disable'

mvn --quiet --batch-mode dependency:copy -Dartifact=org.postgresql:postgresql:42.7.8 -DoutputDirectory="$SCRATCH/jars"
javac -Xlint:all -Werror -encoding UTF-8 -d "$SCRATCH" "$(dirname "$0")/jdbc/Login.java"
java --class-path "$SCRATCH:$SCRATCH/jars/*" Login "jdbc:postgresql://$PGHOST:$PGPORT/$PGDATABASE" "$PGSSLROOTCERT"

admin() { PGUSER=postgres PGPASSWORD=first sql "$@"; }
admin -c 'REVOKE CONNECT ON DATABASE postgres FROM PUBLIC'
refused 'CONNECT privilege' ''
admin -c 'GRANT CONNECT ON DATABASE postgres TO readers' -c 'ALTER ROLE ann CONNECTION LIMIT 0'
refused 'too many connections for role' ''
admin -c 'ALTER ROLE ann CONNECTION LIMIT -1 NOLOGIN'
refused 'not permitted to log in' ''
admin -c "ALTER SYSTEM SET log_min_duration_statement = 0" -c 'SELECT pg_reload_conf()' >/dev/null
admin -c "ALTER ROLE ann LOGIN PASSWORD 'unlogged'"
PGPASSWORD=unlogged answers 'SELECT count(id) FROM note' 1
prints 'ALTER ROLE ann LOGIN' cat "$SCRATCH/secure.log"
same 'passwords in the log' '' "$(grep -E 'pässword|unlogged|SCRAM-SHA-256\$' "$SCRATCH/secure.log" || true)"
