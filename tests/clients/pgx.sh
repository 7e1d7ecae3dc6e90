# shellcheck shell=bash
# pgx, fetched as a Go module.
. "$(dirname "$0")/common.sh"

cp "$(dirname "$0")/pgx/main.go" "$SCRATCH"
cd "$SCRATCH" || exit
prints 'creating new go.mod' go mod init scenario
prints 'added github.com/jackc/pgx' go get github.com/jackc/pgx/v5@v5.7
go vet -mod=mod .
same "what gofmt would change" "" "$(gofmt -d main.go)"
go run .
