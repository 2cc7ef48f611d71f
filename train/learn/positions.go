package learn

import (
	"context"
	"database/sql"

	"github.com/cnn/cnn/infer/stream"
)

// Positions implements [stream.Sink].
func (l *Learner) Positions(ctx context.Context) (stream.Positions, error) {
	positions := stream.Positions{}
	return positions, query(ctx, l.folder.journal.DB, func(row *sql.Rows) error {
		var partition stream.Partition
		var next int64
		err := row.Scan(&partition.Topic, &partition.Number, &next)
		positions[partition] = next
		return err
	}, "SELECT topic, partition, next_offset FROM positions")
}

// SavePositions implements [stream.Sink].
func (l *Learner) SavePositions(ctx context.Context, positions stream.Positions) error {
	var rows [][]any
	for partition, next := range positions {
		rows = append(rows, []any{partition.Topic, partition.Number, next})
	}
	return executeEach(ctx, l.folder.journal.DB, "REPLACE INTO positions VALUES (?, ?, ?)", rows)
}
