package registry

import (
	"encoding/binary"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/cnn/cnn/internal/limit"
)

func TestARecordOfTinyItemsIsRefusedUndecoded(t *testing.T) {
	r := newRig(t)
	avroList := func(name, list, item string) func(int) string {
		framing := r.add(name, sr.TypeAvro, `{"type":"record","name":"A","fields":[{"name":"list","type":`+list+`},{"name":"image","type":"bytes"}]}`)
		return func(n int) string {
			return framing + string(binary.AppendVarint(nil, int64(n))) + strings.Repeat(item, n) + "\x00\x06img"
		}
	}
	framing := r.add("proto", sr.TypeProtobuf, `syntax = "proto2"; message A { optional bytes image = 1; repeated A more = 2;
		repeated int32 numbers = 3; repeated string words = 4; repeated group G = 5 {}; repeated float floats = 6; }`) + "\x00\x0a\x03img"
	sized := func(tag, value string) string {
		return tag + string(binary.AppendUvarint(nil, uint64(len(value)))) + value
	}
	for name, withItems := range map[string]func(int) string{
		"Avro numbers":      avroList("numbers", `{"type":"array","items":"long"}`, "\x02"),
		"Avro of no bytes":  avroList("empty", `{"type":"array","items":{"type":"record","name":"B","fields":[]}}`, ""),
		"an Avro map":       avroList("map", `{"type":"map","values":["null","A"]}`, "\x02k\x00"),
		"Protobuf messages": func(n int) string { return framing + strings.Repeat("\x12\x00", n) },
		"Protobuf strings":  func(n int) string { return framing + strings.Repeat("\x22\x00", n) },
		"Protobuf groups":   func(n int) string { return framing + strings.Repeat("\x2b\x2c", n) },
		"packed floats":     func(n int) string { return framing + sized("\x32", strings.Repeat("\x80\x80\x80\x80", n)) },
		"packed and nested": func(n int) string { return framing + sized("\x12", sized("\x1a", strings.Repeat("\x01", n))) },
	} {
		if got := r.read(&kgo.Record{Value: []byte(withItems(4096))}, ""); string(got.Image) != "img" {
			t.Errorf("%s: a modest list gave %v", name, got.Err)
		}
		record := &kgo.Record{Value: []byte(withItems(10 * limit.RecordValues))}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := r.read(record, "")
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(got.Err, errManyValues) || used > 1<<20 {
			t.Errorf("%s: got %v, after allocating %d bytes", name, got.Err, used)
		}
	}
}

// The library's encoder is the reference. Two types share a short name, and differ in size.
func TestTheCounterStepsOverEveryAvroType(t *testing.T) {
	schema, err := avro.Parse(`{"type":"record","name":"a.Root","fields":[
		{"name":"n","type":"null"},{"name":"b","type":"boolean"},{"name":"i","type":"int"},{"name":"f","type":"float"},
		{"name":"d","type":"double"},{"name":"e","type":{"type":"enum","name":"map","symbols":["X","Y"]}},
		{"name":"again","type":"map"},{"name":"one","type":{"type":"fixed","name":"F","size":1}},
		{"name":"inner","type":{"type":"record","name":"Inner","namespace":"b","fields":[
			{"name":"three","type":{"type":"fixed","name":"F","size":3}},{"name":"own","type":"F"},{"name":"outer","type":"a.F"}]}},
		{"name":"list","type":{"type":"array","items":"F"}},{"name":"map","type":{"type":"map","values":["null","string","a.map"]}}]}`)
	check(t, err)
	one, three := []byte("1"), []byte("333")
	payload, err := schema.Encode(map[string]any{
		"n": nil, "b": true, "i": -300, "f": 1.5, "d": 2.5, "e": "Y", "again": "X", "one": one, "list": []any{one, one},
		"inner": map[string]any{"three": three, "own": three, "outer": one}, "map": map[string]any{"k": "text", "none": nil},
	})
	check(t, err)
	root := schema.Root()
	for size := range len(payload) + 1 {
		c := counter{rest: payload[:size]}
		c.avro(root, definitionsIn(root))
		if whole := size == len(payload); whole != (c.err == nil) || whole && (len(c.rest) > 0 || c.values != 19) {
			t.Errorf("%d of %d bytes: %d values, %d bytes left: %v", size, len(payload), c.values, len(c.rest), c.err)
		}
	}
	sizedBlock := counter{rest: []byte("\x03\x0411\x021\x00")} // -2 items in 2 bytes, then 1 item
	if sizedBlock.avro(&root.Fields[9].Type, definitionsIn(root)); sizedBlock.err != nil || sizedBlock.values != 4 {
		t.Errorf("got %+v", sizedBlock)
	}
}
