package stats

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	today = epoch.AddDate(0, 0, 1)
	kinds = []Windows{
		{Kind: Tumbling, Size: 10 * time.Second},
		{Kind: Hopping, Size: 10 * time.Second, Hop: 3 * time.Second},
		{Kind: Sliding, Size: 10 * time.Second},
		{Kind: Session, Size: 2 * time.Second},
	}
)

func prediction(second int, key, label string, confidence float64) *kgo.Record {
	at := epoch.Add(time.Duration(second) * time.Second).Format(time.RFC3339)
	return &kgo.Record{Key: []byte(key), Value: fmt.Appendf(nil, `{"label":%q,"model":"m","confidence":%v,"time":%q}`, label, confidence, at)}
}

// feed is a topic of three partitions with a tracker reading it.
type feed struct {
	config  Config
	tracker *tracker
	log     [3][]*kgo.Record
	written []Summary
}

func newFeed(config Config) *feed {
	return &feed{config: config, tracker: newTracker(config, map[int32]checkpoint{0: {}, 1: {}, 2: {}}, today)}
}

func (f *feed) put(partition int, record *kgo.Record) {
	record.Partition, record.Offset = int32(partition), int64(len(f.log[partition]))
	f.log[partition] = append(f.log[partition], record)
}

// catchUp reads what is new, one partition after another.
func (f *feed) catchUp() {
	f.tracker.markBacklog(map[int32]int64{0: int64(len(f.log[0])), 1: int64(len(f.log[1])), 2: int64(len(f.log[2]))})
	for id, records := range f.log {
		for _, record := range records[f.tracker.partitions[int32(id)].next:] {
			f.tracker.take(record, today, false)
		}
		due, _ := f.tracker.step(today)
		f.written = append(f.written, due...)
	}
}

// restart forgets all but the checkpoints.
func (f *feed) restart() {
	marks := f.tracker.checkpoints()
	f.tracker = newTracker(f.config, marks, today)
	for id, mark := range marks {
		for _, record := range f.log[id][mark.Offset:mark.Read] {
			f.tracker.take(record, today, true)
		}
	}
	f.tracker.advance(f.tracker.watermark)
}

// finish lets the topic be quiet until every window has closed.
func (f *feed) finish() []Summary {
	f.catchUp()
	due, _ := f.tracker.step(today.Add(time.Hour))
	return append(f.written, due...)
}

func outline(summaries []Summary) (lines []string) {
	for _, s := range summaries {
		lines = append(lines, fmt.Sprintf("%s %v-%v n=%d %t", s.Label, s.Start.Sub(epoch).Seconds(), s.End.Sub(epoch).Seconds(), s.Count, s.Final))
	}
	return lines
}

func expectOutline(t *testing.T, got []Summary, want ...string) {
	t.Helper()
	if !slices.Equal(outline(got), want) {
		t.Errorf("got %q\nwant %q", outline(got), want)
	}
}

func TestFiguresMatchSciPy(t *testing.T) {
	// numpy's std(ddof=1), and scipy.stats's skew and kurtosis with bias=False.
	s := summarise([]float64{0.91, 0.52, 0.994, 0.986, 0.75, 0.33})
	got := []float64{s.Min, s.Max, s.Mean, s.Median, s.Mode, *s.StdDev, *s.Skewness, *s.Kurtosis}
	for i, want := range []float64{0.33, 0.994, 0.748333333333, 0.83, 0.99, 0.272071804248, -0.784087819684, -1.03007033603} {
		if math.Abs(got[i]-want) > 1e-9 {
			t.Errorf("figure %d is %v, want %v", i, got[i], want)
		}
	}
	if one := summarise([]float64{0.5}); one.StdDev != nil || one.Skewness != nil || one.Kurtosis != nil {
		t.Errorf("one value has a spread: %+v", one)
	}
	if same := summarise(slices.Repeat([]float64{0.1}, 7)); *same.StdDev != 0 || same.Skewness != nil || same.Kurtosis != nil {
		t.Errorf("equal values have a shape: %+v", same)
	}
}

func TestEachKindOfWindow(t *testing.T) {
	for i, want := range [][]string{
		{"a 0-10 n=2 true", "a 10-20 n=1 true"},
		{"a -9-1 n=1 true", "a -6-4 n=2 true", "a -3-7 n=2 true", "a 0-10 n=2 true", "a 3-13 n=1 true", "a 6-16 n=1 true", "a 9-19 n=1 true"},
		{"a -10-0 n=1 true", "a -8-2 n=2 true", "a 0-10 n=3 true"},
		{"a 0-2 n=2 true", "a 10-10 n=1 true"},
	} {
		f := newFeed(Config{Windows: kinds[i]})
		for partition, second := range []int{10, 0, 2} { // The partition that is read first is ahead.
			f.put(partition, prediction(second, "k", "a", 0.5))
		}
		expectOutline(t, f.finish(), want...)
	}
}

func TestGraceAdmitsLateRecordsUntilItEnds(t *testing.T) {
	f := newFeed(Config{Windows: Windows{Kind: Tumbling, Size: 10 * time.Second, Grace: 5 * time.Second}})
	for _, second := range []int{1, 14, 2, 15, 3} {
		f.put(0, prediction(second, "k", "a", 0.5))
	}
	f.put(1, &kgo.Record{Value: []byte("not JSON")})
	f.put(1, &kgo.Record{})
	expectOutline(t, f.finish(), "a 0-10 n=2 true", "a 10-20 n=2 true")
	if f.tracker.late != 1 || f.tracker.malformed != 1 {
		t.Errorf("%d late and %d malformed, want 1 and 1", f.tracker.late, f.tracker.malformed)
	}
}

func TestMinimumsAnnounceEarlyAndWithhold(t *testing.T) {
	f := newFeed(Config{Windows: Windows{Kind: Tumbling, Size: time.Minute, MinCount: 2, MinDistinct: 2}})
	for second, key := range []string{"x", "x", "y", "z"} {
		f.put(0, prediction(second, key, "enough", 0.5))
		f.put(1, prediction(second, "x", "one key", 0.5))
	}
	f.put(2, prediction(0, "x", "one record", 0.5))
	f.catchUp()
	expectOutline(t, f.written, "enough 0-60 n=3 false")
	expectOutline(t, f.finish(), "enough 0-60 n=3 false", "enough 0-60 n=4 true")
}

func TestGroupingAndTheClock(t *testing.T) {
	for by, want := range map[string]string{"label": "cat", "key": "k", "model": "m", "header:camera": "door"} {
		f := newFeed(Config{Windows: kinds[0], By: by, Clock: true})
		record := prediction(0, "k", "cat", 0.5)
		record.Headers = []kgo.RecordHeader{{Key: "camera", Value: []byte("door")}}
		f.put(0, record)
		expectOutline(t, f.finish(), want+" 86400-86410 n=1 true")
	}
}

func TestARecordFromTheFutureMakesNoOtherLate(t *testing.T) {
	f := newFeed(Config{Windows: kinds[0]})
	f.put(0, prediction(1e9, "k", "a", 0.5))
	f.catchUp()
	f.put(0, prediction(86400, "k", "a", 0.5))
	expectOutline(t, f.finish(), "a 86400-86410 n=1 true")
}

func TestOneWrongDateInABacklogChangesNoOtherWindow(t *testing.T) {
	const year = 365 * 86400
	run := func(windows Windows, wrong, before int) []string {
		f := newFeed(Config{Windows: windows})
		for second := range 100 {
			if second == before {
				f.put(0, prediction(wrong, "k", "wrong", 0.5))
			}
			if f.put(second%2, prediction(second, "k", "a", 0.5)); second%7 == 0 {
				f.catchUp()
				f.restart()
			}
		}
		written := slices.DeleteFunc(f.finish(), func(s Summary) bool { return s.Label == "wrong" })
		if mark := f.tracker.checkpoints()[0]; wrong == year && mark.Offset != mark.Read {
			t.Errorf("%s: the commit waits at %d of %d for a year", windows.Kind, mark.Offset, mark.Read)
		}
		return outline(written)
	}
	for _, windows := range kinds {
		want := run(windows, 0, -1)
		for _, wrong := range []int{3600, 86400, 86400 + 600, year} { // The clock stands at 86400.
			for _, before := range []int{0, 1, 7, 50} {
				if got := run(windows, wrong, before); !slices.Equal(got, want) {
					t.Errorf("%s, with %d before %d:\ngot  %q\nwant %q", windows.Kind, wrong, before, got, want)
				}
			}
		}
	}
}

func TestWindowsCloseWhenTheServersClockIsAhead(t *testing.T) {
	for _, ahead := range []time.Duration{50 * time.Millisecond, 3 * time.Second} {
		f := newFeed(Config{Windows: kinds[0]})
		for second := range 30 { // A live stream: each record is read as it arrives.
			now := epoch.Add(time.Duration(second)*time.Second - ahead)
			f.tracker.markBacklog(map[int32]int64{0: int64(second)})
			f.put(0, prediction(second, "k", "a", 0.5))
			f.tracker.take(f.log[0][second], now, false)
			due, _ := f.tracker.step(now)
			f.written = append(f.written, due...)
		}
		expectOutline(t, f.written, "a 0-10 n=10 true", "a 10-20 n=10 true")
	}
}

func TestRestartsChangeNoFigure(t *testing.T) {
	run := func(windows Windows, seed uint64, restarts bool) []Summary {
		random := rand.New(rand.NewPCG(seed, 0))
		windows.Grace, windows.MinCount = time.Duration(random.IntN(4))*time.Second, random.IntN(4)
		f := newFeed(Config{Windows: windows})
		for i := range 300 {
			second := i/2 - random.IntN(1+random.IntN(16)) // Some are late.
			f.put(random.IntN(3), prediction(second, "k", string(rune('a'+random.IntN(2))), random.Float64()))
			if random.IntN(8) == 0 {
				if f.catchUp(); restarts {
					f.restart()
				}
			}
		}
		written := f.finish()
		slices.SortStableFunc(written, func(x, y Summary) int { return cmp.Or(x.End.Compare(y.End), cmp.Compare(x.Label, y.Label)) })
		return written
	}
	for _, windows := range kinds {
		for seed := range uint64(30) {
			if want, got := run(windows, seed, false), run(windows, seed, true); len(want) == 0 || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, seed %d:\ngot  %q\nwant %q", windows.Kind, seed, outline(got), outline(want))
			}
		}
	}
}
