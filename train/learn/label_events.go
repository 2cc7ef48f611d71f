package learn

import (
	"context"
	"database/sql"
	"time"
)

// clockSlack is how far ahead a label's time may be, and still outrank a later arrival.
const clockSlack = time.Minute

// labelEvent is the latest event that labelled an image. It outlives the image's file, so that the
// same event, delivered again, does not undo what a person has since done to the file.
type labelEvent struct {
	label string // empty if only the time is known
	time  time.Time
}

// outranks reports whether an arriving event is older than e, or is e again.
func (e labelEvent) outranks(arriving labelEvent) bool {
	if e.time.Equal(arriving.time) {
		return e.label == arriving.label || e.label == ""
	}
	return e.time.After(arriving.time) && time.Until(e.time) < clockSlack
}

// eventFromFile dates an image that the log has no event for. Folders of schema version 1 kept the
// event's time as the file's, in Kafka's whole milliseconds. Any other time is that of a copy, and
// must not outrank the corrections that wait on the topic.
func eventFromFile(modified time.Time) labelEvent {
	if fraction := time.Duration(modified.Nanosecond()); fraction == 0 || fraction%time.Millisecond != 0 {
		return labelEvent{time: seedTime}
	}
	return labelEvent{time: modified}
}

func (j journal) labelEvents(ctx context.Context) (map[imageID]labelEvent, error) {
	events := map[imageID]labelEvent{}
	return events, query(ctx, j.DB, func(row *sql.Rows) error {
		var id imageID
		var label string
		var microseconds int64
		err := row.Scan(&id, &label, &microseconds)
		events[id] = labelEvent{label, time.UnixMicro(microseconds)}
		return err
	}, "SELECT image, label, microseconds FROM label_events")
}

func (j journal) saveLabelEvents(ctx context.Context, events map[imageID]labelEvent) error {
	var rows [][]any
	for id, event := range events {
		rows = append(rows, []any{string(id), event.label, event.time.UnixMicro()})
	}
	return executeEach(ctx, j.DB, "REPLACE INTO label_events VALUES (?, ?, ?)", rows)
}
