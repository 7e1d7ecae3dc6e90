# shellcheck shell=bash
# The JDBC driver, fetched from Maven Central.
. "$(dirname "$0")/common.sh"

mvn --quiet --batch-mode dependency:copy -Dartifact=org.postgresql:postgresql:42.7.8 -DoutputDirectory="$SCRATCH/jars"
javac -Xlint:all -Werror -d "$SCRATCH" "$(dirname "$0")/jdbc/Main.java"
java --class-path "$SCRATCH:$SCRATCH/jars/*" Main "jdbc:postgresql://$PGHOST:$PGPORT/$PGDATABASE?user=$PGUSER&password=$PGPASSWORD"
