# shellcheck shell=bash
# sysbench's read-write mix, which binds binary parameters of other types than its columns'.
. "$(dirname "$0")/common.sh"

oltp=(sysbench oltp_read_write --db-driver=pgsql --pgsql-host="$PGHOST" --pgsql-port="$PGPORT" --pgsql-user="$PGUSER"
    --pgsql-password="$PGPASSWORD" --pgsql-db="$PGDATABASE" --table-size=5000 --threads=3 --time=0 --events=300)

prints 'Creating a secondary index' "${oltp[@]}" prepare
prints 'transactions: +300 ' "${oltp[@]}" run
answers 'SELECT count(*), count(DISTINCT id) FROM sbtest1' '5000|5000'
answers 'SELECT count(*) FROM sbtest1 WHERE k >= 0' 5000
prints 'Dropping table' "${oltp[@]}" cleanup
