package stream

import (
	"fmt"
	"time"
)

// Start is where a new group begins to read. The zero value is the earliest record.
type Start struct {
	Latest bool      // only what arrives from now on
	Time   time.Time // the records stamped at this time or later
}

// ParseStart reads "earliest", "latest", a time in RFC 3339, a date (in UTC), or a duration such as
// "2h", which means that long ago.
func ParseStart(text string) (Start, error) { return parseStart(text, time.Now()) }

func parseStart(text string, now time.Time) (Start, error) {
	if text == "earliest" || text == "latest" {
		return Start{Latest: text == "latest"}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return Start{Time: at}, nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return Start{Time: now.Add(-ago.Abs())}, nil
	}
	return Start{}, fmt.Errorf("%q is not earliest, latest, a time such as 2026-01-31T08:00:00Z or an age such as 2h", text)
}
