package stats

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/limit"
)

const (
	// maxLateOffsets keeps a checkpoint within the 4,096 bytes that Kafka stores with a commit.
	maxLateOffsets = 180
	// quietAfter is how long a topic has no record before time goes on by the clock.
	quietAfter = time.Second
	// maxAhead allows for a clock in the wrong time zone. A record that is further ahead is left out,
	// since its partition's commit would stand still until its window closed.
	maxAhead = 24 * time.Hour
)

// place is where a record is, and what a replay from there must know.
type place struct {
	partition int32
	offset    int64
	progress  // of the partition before this record
}

// progress is how far time has come in one partition.
type progress struct {
	Latest   int64 `json:"latest"`             // the latest time that is trusted
	Previous int64 `json:"previous,omitempty"` // the time of the last record, trusted or not
}

// trusted is the time that a record shows to have come. One wrong date must not make everything after
// it late, so a jump by more than reach counts only as far as two records in a row agree.
func (p progress) trusted(at, reach int64) int64 {
	agreed := max(p.Latest, min(p.Previous, at))
	if at > agreed+reach {
		return agreed
	}
	return max(agreed, at)
}

// checkpoint is stored with a partition's committed offset, which is that of its oldest record in an
// open window. With it a restart rebuilds the windows as they were.
type checkpoint struct {
	Offset    int64   `json:"-"`
	progress          // as in place
	Read      int64   `json:"read"`           // the records before this offset had been taken in,
	Late      []int64 `json:"late,omitempty"` // except these, which came after their sessions had closed
	Watermark int64   `json:"watermark"`      // what had closed by this time has been written
}

// partition is how far one partition has been read.
type partition struct {
	next, end int64 // offsets: the next to read, and the end when last looked up
	progress
	late []int64
}

// tracker turns records into observations, and decides how far time has come. Partitions are read at
// different speeds, so time stands at the slowest one that still has a backlog.
type tracker struct {
	*aggregator
	by         string
	clock      bool
	partitions map[int32]*partition

	watermark  int64
	horizon    int64     // the latest trusted time among the records before each partition's end
	ahead      int64     // the earliest trusted time that was ahead of the clock when read, or 0; it counts once it comes
	lastRecord time.Time // by the clock

	tally // since the last commit
}

// tally counts records by what became of them.
type tally struct{ counted, late, malformed, future int }

func newTracker(config Config, checkpoints map[int32]checkpoint, now time.Time) *tracker {
	t := &tracker{
		aggregator: newAggregator(config.Windows), by: config.By, clock: config.Clock,
		partitions: map[int32]*partition{}, lastRecord: now,
	}
	for id, mark := range checkpoints {
		t.partitions[id] = &partition{next: mark.Offset, progress: mark.progress, late: mark.Late}
		t.watermark = max(t.watermark, mark.Watermark)
	}
	t.horizon = t.watermark
	return t
}

// take reads one record. A replayed one had been taken in before the last commit.
func (t *tracker) take(record *kgo.Record, now time.Time, replayed bool) {
	p := t.partitions[record.Partition]
	p.next = record.Offset + 1
	if record.Attrs.IsControl() || record.Value == nil {
		return
	}
	groups, o, ok := t.observe(record, now)
	if !ok {
		t.malformed++
		return
	}
	if o.at > now.Add(maxAhead).UnixMilli() {
		t.future++
		return
	}
	o.place, o.watermark = place{record.Partition, record.Offset, p.progress}, p.Latest
	if !replayed {
		o.watermark = max(p.Latest, t.watermark)
	}
	wasLate := replayed && slices.Contains(p.late, record.Offset)
	if !wasLate && !t.addToEach(groups, o) && !replayed {
		t.late++
		if t.Kind == Session { // A replay could not tell that it was late, and might join two sessions with it.
			p.late = append(p.late[max(len(p.late)+1-maxLateOffsets, 0):], record.Offset)
		}
	} else {
		t.counted++
	}
	if trusted := p.trusted(o.at, t.reach()); trusted <= now.UnixMilli() {
		p.Latest = trusted
	} else if t.ahead == 0 || trusted < t.ahead {
		t.ahead = trusted
	}
	if record.Offset < p.end {
		t.horizon = max(t.horizon, p.Latest)
	}
	p.Previous, t.lastRecord = o.at, now
}

// reach is the furthest that one record can move time on by itself.
func (t *tracker) reach() int64 { return t.size + t.grace }

// trustLast counts the time of each partition's last record, if it is no later than until.
func (t *tracker) trustLast(until int64) {
	for _, p := range t.partitions {
		if p.Previous <= until {
			t.horizon = max(t.horizon, p.Previous)
		}
	}
}

func (t *tracker) observe(record *kgo.Record, now time.Time) (groups []membership, o observation, ok bool) {
	prediction := struct {
		Label, Model string
		Confidence   float64
		Time         time.Time
		Unfamiliar   *bool
		labelSet
	}{Confidence: -1, Time: record.Timestamp}
	if json.Unmarshal(record.Value, &prediction) != nil || prediction.Confidence < 0 || prediction.Confidence > 1 {
		return nil, o, false
	}
	if t.clock {
		prediction.Time = now
	}
	o = observation{at: prediction.Time.UnixMilli()}
	if prediction.Unfamiliar != nil {
		o.judged, o.unfamiliar = true, *prediction.Unfamiliar
	}
	if t.MinDistinct > 0 {
		o.key = xxhash.Sum64(record.Key)
	}
	var group string
	switch t.by {
	case "", "label":
		if prediction.Labels != nil && !prediction.Abstained {
			groups, ok = prediction.memberships(prediction.Confidence)
			return groups, o, ok && o.at >= 0
		}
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
	return []membership{{group, prediction.Confidence}}, o, o.at >= 0
}

// shortened keeps a group's name small enough to hold and to write, and distinct from the others.
func shortened(group string) string {
	if len(group) <= limit.IDBytes {
		return group
	}
	return fmt.Sprintf("%.64s...%016x", group, xxhash.Sum64String(group))
}

// markBacklog sets the offsets that count as the end of the backlog.
func (t *tracker) markBacklog(ends map[int32]int64) {
	for id, p := range t.partitions {
		p.end = ends[id]
		t.horizon = max(t.horizon, p.Latest)
	}
	t.trustLast(min(t.watermark+t.reach(), t.lastRecord.UnixMilli()))
}

// step moves time on as far as is safe and returns the summaries that are due.
func (t *tracker) step(now time.Time) (due []Summary, caughtUp bool) {
	reached := int64(math.MaxInt64)
	for _, p := range t.partitions {
		if p.next < p.end {
			reached = min(reached, p.Latest)
		}
	}
	if caughtUp = reached == math.MaxInt64; caughtUp {
		if t.ahead <= now.UnixMilli() { // Or a server whose clock runs fast would hold time still.
			t.horizon, t.ahead = max(t.horizon, t.ahead), 0
		}
		// Time passes on a quiet topic too, or its last windows would never close.
		quiet := now.Sub(t.lastRecord)
		if quiet > max(quietAfter, t.Grace) { // No record has come to contradict a jump.
			t.trustLast(now.UnixMilli())
		}
		reached = t.horizon
		if quiet > quietAfter && t.horizon > 0 {
			reached += quiet.Milliseconds()
		}
	}
	if t.clock {
		reached = now.UnixMilli()
	}
	t.watermark = max(t.watermark, min(reached, now.UnixMilli()))
	return t.advance(t.watermark), caughtUp
}

// checkpoints says what to commit once the summaries returned so far have been written.
func (t *tracker) checkpoints() map[int32]checkpoint {
	oldest := t.oldest()
	marks := map[int32]checkpoint{}
	for id, p := range t.partitions {
		from, held := oldest[id]
		if !held {
			from = place{offset: p.next, progress: p.progress}
		}
		p.late = slices.DeleteFunc(p.late, func(offset int64) bool { return offset < from.offset })
		marks[id] = checkpoint{
			Offset: from.offset, progress: from.progress, Read: p.next, Late: slices.Clone(p.late), Watermark: t.watermark,
		}
	}
	return marks
}
