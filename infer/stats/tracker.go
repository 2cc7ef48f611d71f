package stats

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// maxLateOffsets keeps a bookmark within the 4,096 bytes that Kafka stores with a commit.
	maxLateOffsets = 180
	// quietAfter is how long a topic has no record before time goes on by the clock.
	quietAfter = time.Second
)

// place is where a record is, and what a replay from there must know.
type place struct {
	partition int32
	offset    int64
	latest    int64 // the latest time in the partition before this record
}

// bookmark is stored with a partition's committed offset, which is that of its oldest record in an
// open window. With it a restart rebuilds the windows as they were.
type bookmark struct {
	Offset    int64   `json:"-"`
	Latest    int64   `json:"latest"`         // as in place
	Read      int64   `json:"read"`           // the records before this offset had been taken in,
	Late      []int64 `json:"late,omitempty"` // except these, which came after their sessions had closed
	Watermark int64   `json:"watermark"`      // what had closed by this time has been written
}

// partition is how far one partition has been read.
type partition struct {
	next, end int64 // offsets: the next to read, and the end when last looked up
	latest    int64
	late      []int64
}

// tracker turns records into observations, and decides how far time has come. Partitions are read at
// different speeds, so time stands at the slowest one that still has a backlog.
type tracker struct {
	*aggregator
	by         string
	clock      bool
	partitions map[int32]*partition

	watermark  int64
	horizon    int64     // the latest time among the records before each partition's end
	ahead      int64     // the earliest time that was ahead of the clock when read, or 0; it counts once it comes
	lastRecord time.Time // by the clock

	late, malformed int
}

func newTracker(config Config, bookmarks map[int32]bookmark, now time.Time) *tracker {
	t := &tracker{
		aggregator: newAggregator(config.Windows), by: config.By, clock: config.Clock,
		partitions: map[int32]*partition{}, lastRecord: now,
	}
	for id, mark := range bookmarks {
		t.partitions[id] = &partition{next: mark.Offset, latest: mark.Latest, late: mark.Late}
		t.watermark = max(t.watermark, mark.Watermark)
	}
	t.horizon = t.watermark
	return t
}

// take reads one record. A replayed one had been taken in before the last commit.
func (t *tracker) take(record *kgo.Record, now time.Time, replayed bool) {
	p := t.partitions[record.Partition]
	p.next = record.Offset + 1
	if record.Attrs.IsControl() || record.Value == nil || replayed && slices.Contains(p.late, record.Offset) {
		return
	}
	group, o, ok := t.observe(record, now)
	if !ok {
		t.malformed++
		return
	}
	o.place, o.watermark = place{record.Partition, record.Offset, p.latest}, p.latest
	if !replayed {
		o.watermark = max(p.latest, t.watermark)
	}
	if !t.add(group, o) && !replayed {
		t.late++
		if t.Kind == Session { // A replay could not tell that it was late, and might join two sessions with it.
			p.late = append(p.late[max(len(p.late)+1-maxLateOffsets, 0):], record.Offset)
		}
	}
	if o.at <= now.UnixMilli() { // One wrong clock must not make everything after it late.
		p.latest = max(p.latest, o.at)
	} else if t.ahead == 0 || o.at < t.ahead {
		t.ahead = o.at
	}
	if record.Offset < p.end {
		t.horizon = max(t.horizon, o.at)
	}
	t.lastRecord = now
}

func (t *tracker) observe(record *kgo.Record, now time.Time) (group string, o observation, ok bool) {
	prediction := struct {
		Label, Model string
		Confidence   float64
		Time         time.Time
	}{Confidence: -1, Time: record.Timestamp}
	if json.Unmarshal(record.Value, &prediction) != nil || prediction.Confidence < 0 || prediction.Confidence > 1 {
		return "", o, false
	}
	if t.clock {
		prediction.Time = now
	}
	o = observation{at: prediction.Time.UnixMilli(), confidence: prediction.Confidence}
	if t.MinDistinct > 0 {
		o.key = string(record.Key)
	}
	switch t.by {
	case "", "label":
		group = prediction.Label
	case "model":
		group = prediction.Model
	case "key":
		group = string(record.Key)
	default:
		for _, header := range record.Headers {
			if header.Key == strings.TrimPrefix(t.by, headerPrefix) {
				group = string(header.Value)
			}
		}
	}
	return group, o, o.at >= 0
}

// aim sets the offsets that count as the end of the backlog.
func (t *tracker) aim(ends map[int32]int64) {
	for id, p := range t.partitions {
		p.end = ends[id]
		t.horizon = max(t.horizon, p.latest)
	}
}

// step moves time on as far as is safe and returns the summaries that are due.
func (t *tracker) step(now time.Time) (due []Summary, caughtUp bool) {
	reached := int64(math.MaxInt64)
	for _, p := range t.partitions {
		if p.next < p.end {
			reached = min(reached, p.latest)
		}
	}
	if caughtUp = reached == math.MaxInt64; caughtUp {
		if t.ahead <= now.UnixMilli() { // Or a server whose clock runs fast would hold time still.
			t.horizon, t.ahead = max(t.horizon, t.ahead), 0
		}
		// Time passes on a quiet topic too, or its last windows would never close.
		reached = t.horizon
		if quiet := now.Sub(t.lastRecord); quiet > quietAfter && t.horizon > 0 {
			reached += quiet.Milliseconds()
		}
	}
	if t.clock {
		reached = now.UnixMilli()
	}
	t.watermark = max(t.watermark, min(reached, now.UnixMilli()))
	return t.advance(t.watermark), caughtUp
}

// bookmarks says what to commit once the summaries returned so far have been written.
func (t *tracker) bookmarks() map[int32]bookmark {
	oldest := t.oldest()
	marks := map[int32]bookmark{}
	for id, p := range t.partitions {
		from, held := oldest[id]
		if !held {
			from = place{offset: p.next, latest: p.latest}
		}
		p.late = slices.DeleteFunc(p.late, func(offset int64) bool { return offset < from.offset })
		marks[id] = bookmark{
			Offset: from.offset, Latest: from.latest, Read: p.next, Late: slices.Clone(p.late), Watermark: t.watermark,
		}
	}
	return marks
}
