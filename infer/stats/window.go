package stats

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cnn/cnn/internal/limit"
)

// Kind is a way to cut time into windows.
type Kind string

// The kinds of window.
const (
	Tumbling Kind = "tumbling" // [start, start+Size), end to end
	Hopping  Kind = "hopping"  // [start, start+Size), one every Hop
	Sliding  Kind = "sliding"  // [t-Size, t] for the time t of each record
	Session  Kind = "session"  // [first, last] of records that are at most Size apart
)

// Windows says which observations are summarised together, and when.
type Windows struct {
	Kind  Kind
	Size  time.Duration // for sessions, the longest gap
	Hop   time.Duration // for hopping windows only
	Grace time.Duration // how long a window stays open for late records

	// With either of these, a window is also summarised as soon as it has this many observations and
	// this many different keys, and one that never does is withheld.
	MinCount, MinDistinct int
}

// Validate reports the first setting that is out of range.
func (w Windows) validate() error {
	switch {
	case !slices.Contains([]Kind{Tumbling, Hopping, Sliding, Session}, w.Kind):
		return fmt.Errorf("a window is tumbling, hopping, sliding or session, not %q", w.Kind)
	case w.Size < time.Millisecond:
		return fmt.Errorf("a window's size must be 1ms or more, not %s", w.Size)
	case w.Kind != Hopping && w.Hop != 0:
		return fmt.Errorf("%s windows have no hop; only hopping ones do", w.Kind)
	case w.Kind == Hopping && (w.Hop < time.Millisecond || w.Hop > w.Size || w.Size/w.Hop > limit.WindowOverlap):
		return fmt.Errorf("hopping windows of %s need a hop between %s and %[1]s",
			w.Size, max(w.Size/limit.WindowOverlap, time.Millisecond))
	case w.Grace < 0 || w.MinCount < 0 || w.MinDistinct < 0:
		return errors.New("the grace period and the minimum counts cannot be negative")
	}
	return nil
}

// observation is one prediction. All times here are in milliseconds since 1970.
type observation struct {
	at         int64
	confidence float64
	judged     bool // its model can tell whether it is
	unfamiliar bool
	key        uint64 // a hash, since a key can be large
	watermark  int64  // how far time had come when it arrived: it is too late for windows closed by then
	place
}

// window holds the observations with first <= at <= last.
type window struct {
	first, last int64
	announced   bool // its early summary is out
}

// series is one group's observations, and its open windows in order.
type series struct {
	observations []observation
	windows      []window
	grown        bool
}

// aggregator keeps the open windows of every group.
type aggregator struct {
	Windows
	size, hop, grace int64
	groups           map[string]*series
}

func newAggregator(w Windows) *aggregator {
	return &aggregator{
		Windows: w, groups: map[string]*series{},
		size: w.Size.Milliseconds(), hop: cmp.Or(w.Hop, w.Size).Milliseconds(), grace: w.Grace.Milliseconds(),
	}
}

// closed reports whether a window that reaches to last takes no more observations.
func (a *aggregator) closed(last, watermark int64) bool {
	if a.Kind == Session {
		last += a.size
	}
	return last+a.grace < watermark
}

// add takes in an observation, and reports false if it is too late for every window.
func (a *aggregator) add(group string, o observation) bool {
	reach := o.at // the end of the last window that could hold it
	switch a.Kind {
	case Tumbling, Hopping:
		reach += a.size - 1 - o.at%a.hop
	case Sliding:
		reach += a.size
	case Session:
		reach -= a.size // It could have prolonged a session that ended here.
	}
	if a.closed(reach, o.watermark) {
		return false
	}
	s := a.groups[group]
	if s == nil {
		s = &series{}
		a.groups[group] = s
	}
	s.observations, s.grown = append(s.observations, o), true
	switch a.Kind {
	case Tumbling, Hopping:
		for last := reach; last >= o.at && !a.closed(last, o.watermark); last -= a.hop {
			s.open(window{first: last + 1 - a.size, last: last})
		}
	case Sliding:
		if !a.closed(o.at, o.watermark) {
			s.open(window{first: o.at - a.size, last: o.at})
		}
	case Session:
		s.join(o.at, a.size)
	}
	return true
}

func (s *series) open(w window) {
	if i, found := slices.BinarySearchFunc(s.windows, w.last, byLast); !found {
		s.windows = slices.Insert(s.windows, i, w)
	}
}

// join makes one session of a moment and the sessions within gap of it.
func (s *series) join(at, gap int64) {
	joined := window{first: at, last: at}
	from, _ := slices.BinarySearchFunc(s.windows, at-gap, byLast)
	to := from
	for ; to < len(s.windows) && s.windows[to].first <= at+gap; to++ {
		w := s.windows[to]
		joined = window{min(joined.first, w.first), max(joined.last, w.last), joined.announced || w.announced}
	}
	s.windows = slices.Replace(s.windows, from, to, joined)
}

func byLast(w window, last int64) int { return cmp.Compare(w.last, last) }

// from is the index of the first observation at or after a time. They must be sorted.
func (s *series) from(at int64) int {
	i, _ := slices.BinarySearchFunc(s.observations, at, func(o observation, at int64) int { return cmp.Compare(o.at, at) })
	return i
}

// advance returns the summaries that are due when time has come to watermark, and forgets what no
// window needs any more.
func (a *aggregator) advance(watermark int64) []Summary {
	var due []Summary
	for group, s := range a.groups {
		if s.grown {
			slices.SortFunc(s.observations, func(x, y observation) int {
				return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.partition, y.partition), cmp.Compare(x.offset, y.offset))
			})
		}
		open := s.windows[:0]
		for _, w := range s.windows {
			final := a.closed(w.last, watermark)
			if final || s.grown && !w.announced && a.MinCount+a.MinDistinct > 0 {
				if summary, enough := a.summarise(s, w, final); enough {
					summary.Label, w.announced = group, true
					due = append(due, summary)
				}
			}
			if !final {
				open = append(open, w)
			}
		}
		s.windows, s.grown = open, false
		s.observations = slices.Delete(s.observations, 0, a.spent(s, watermark))
		if len(s.observations) == 0 {
			delete(a.groups, group)
		}
	}
	slices.SortFunc(due, func(x, y Summary) int { return cmp.Or(x.End.Compare(y.End), cmp.Compare(x.Label, y.Label)) })
	return due
}

// spent counts the leading observations that no window, open or still to come, can hold.
func (a *aggregator) spent(s *series, watermark int64) int {
	spent := len(s.observations)
	if len(s.windows) > 0 {
		spent = s.from(s.windows[0].first)
	}
	if a.Kind == Sliding {
		spent = min(spent, s.from(watermark-a.grace-a.size))
	}
	return spent
}

// summarise describes a whole window if final, and otherwise its first observations that are enough.
func (a *aggregator) summarise(s *series, w window, final bool) (_ Summary, enough bool) {
	held := s.observations[s.from(w.first):s.from(w.last+1)]
	if len(held) < max(a.MinCount, a.MinDistinct) {
		return Summary{}, false
	}
	var values []float64
	var judged, unfamiliar float64
	keys := map[uint64]bool{}
	for _, o := range held {
		if a.closed(w.last, o.watermark) {
			continue
		}
		values = append(values, o.confidence)
		if o.judged {
			judged++
		}
		if o.unfamiliar {
			unfamiliar++
		}
		if len(keys) < a.MinDistinct {
			keys[o.key] = true
		}
		if enough = len(values) >= a.MinCount && len(keys) >= a.MinDistinct; enough && !final {
			break
		}
	}
	if !enough {
		return Summary{}, false
	}
	if a.Kind == Tumbling || a.Kind == Hopping {
		w.last++ // These end where the next would start.
	}
	summary := summarise(values)
	summary.Unfamiliar = defined(judged > 0, unfamiliar/judged)
	summary.Start, summary.End, summary.Final = time.UnixMilli(w.first).UTC(), time.UnixMilli(w.last).UTC(), final
	return summary, true
}

// oldest finds, in each partition, the first record that is still held.
func (a *aggregator) oldest() map[int32]place {
	oldest := map[int32]place{}
	for _, s := range a.groups {
		for _, o := range s.observations {
			if first, found := oldest[o.partition]; !found || o.offset < first.offset {
				oldest[o.partition] = o.place
			}
		}
	}
	return oldest
}
