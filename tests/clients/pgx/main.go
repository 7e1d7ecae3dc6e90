// pgx: binary COPY, batches, and every way that it has of sending a query.
package main

import (
	"context"
	"errors"
	"log"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	db := must(pgx.Connect(ctx, ""))
	must(db.Exec(ctx, "CREATE TABLE point (id bigint PRIMARY KEY, label text, weights float8[])"))
	must(db.CopyFrom(ctx, pgx.Identifier{"point"}, []string{"id", "label", "weights"},
		pgx.CopyFromSlice(5000, func(n int) ([]any, error) { return []any{n, "it's", []float64{0.5}}, nil })))

	batch := &pgx.Batch{}
	batch.Queue("DELETE FROM point WHERE id < $1", 100)
	batch.Queue("INSERT INTO point (id) VALUES ($1)", 100)
	var refusal *pgconn.PgError
	if err := db.SendBatch(ctx, batch).Close(); !errors.As(err, &refusal) || refusal.Code != "23505" {
		log.Fatalf("the batch ended with %v", err)
	}

	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		rows := must(db.Query(ctx, "SELECT sum(weights[1]) FROM point WHERE label = $1 AND id < $2", mode, "it's", 200))
		if total := must(pgx.CollectExactlyOneRow(rows, pgx.RowTo[float64])); total != 100 {
			log.Fatalf("%v: the weights add up to %v", mode, total)
		}
	}
}
