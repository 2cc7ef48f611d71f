package learn

import (
	"context"
	"database/sql"
)

// mostAttempts keeps a build that brings the process down, say for want of memory, from doing so for ever.
const mostAttempts = 3

// request notes that builds are wanted, so that they outlive a crash.
func (j journal) request(ctx context.Context, kinds []Kind) error {
	var rows [][]any
	for _, kind := range kinds {
		rows = append(rows, []any{string(kind)})
	}
	return executeEach(ctx, j.DB, "INSERT INTO requests (kind) VALUES (?)", rows)
}

func (j journal) hasRequests(ctx context.Context) (found bool, err error) {
	err = j.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM requests)").Scan(&found)
	return found, err
}

// requests are those that one build answers.
type requests struct {
	attempts map[Kind]int // by the newest request for each kind, with this one
	last     int64
}

func (j journal) takeRequests(ctx context.Context) (r requests, err error) {
	r.attempts = map[Kind]int{}
	err = query(ctx, j.DB, func(row *sql.Rows) error {
		var id int64
		var kind Kind
		var attempts int
		err := row.Scan(&id, &kind, &attempts)
		if before, seen := r.attempts[kind]; !seen || attempts < before {
			r.attempts[kind] = attempts
		}
		r.last = max(r.last, id)
		return err
	}, "UPDATE requests SET attempts = attempts + 1 RETURNING id, kind, attempts")
	return r, err
}

// settle drops the requests or, if the build was told to stop, leaves them for the next start.
func (j journal) settle(ctx context.Context, r requests) error {
	statement := "DELETE FROM requests WHERE id <= ?"
	if ctx.Err() != nil {
		statement = "UPDATE requests SET attempts = attempts - 1 WHERE id <= ?"
	}
	_, err := j.ExecContext(context.WithoutCancel(ctx), statement, r.last)
	return err
}
