package broker

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func frame(request kmsg.Request, version int16) []byte {
	request.SetVersion(version)
	return new(kmsg.RequestFormatter).AppendRequest(nil, request, 1)
}

// produce is a request with a valid checksum over whatever records it is given.
func produce(count int32, records []byte) []byte {
	batch := kmsg.RecordBatch{
		Length: int32(49 + len(records)), Magic: 2, LastOffsetDelta: count - 1, ProducerID: -1, NumRecords: count, Records: records,
	}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[17:], crc32.Checksum(raw[21:], crc32.MakeTable(crc32.Castagnoli)))
	partitions := []kmsg.ProduceRequestTopicPartition{{Records: raw}}
	return frame(&kmsg.ProduceRequest{Acks: 1, Topics: []kmsg.ProduceRequestTopic{{Topic: "t", Partitions: partitions}}}, 7)
}

// send writes on a connection of its own, and waits for the first byte of a reply.
func send(t *testing.T, b *Broker, bytes []byte, wait time.Duration) error {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", b.Addr())
	check(t, err)
	defer func() { check(t, conn.Close()) }()
	check(t, conn.SetDeadline(time.Now().Add(wait)))
	if _, err = conn.Write(bytes); err == nil {
		_, err = io.ReadFull(conn, make([]byte, 1))
	}
	return err
}

func TestAMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	b := start(t, t.TempDir())
	check(t, b.cluster.CreateTopic("t", 1, nil))
	join := &kmsg.JoinGroupRequest{Group: "g", SessionTimeoutMillis: 10_000, ProtocolType: "consumer"}
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range"}, {Name: "range"}}
	for name, bytes := range map[string][]byte{
		"HTTP":             []byte("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		"TLS":              {0x16, 3, 1, 2, 0, 1, 0, 1, 0xfc, 3, 3},
		"unknown key":      {0, 0, 0, 10, 0x27, 0x0f, 0, 0, 0, 0, 0, 1, 0, 0},
		"negative key":     {0, 0, 0, 10, 0xff, 0xff, 0, 0, 0, 0, 0, 1, 0, 0},
		"negative size":    {0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0},
		"empty":            make([]byte, 8),
		"no body":          {0, 0, 0, 10, 0, 1, 0, 4, 0, 0, 0, 1, 0, 0},
		"negative count":   produce(-5, nil),
		"overlong record":  produce(1, []byte{100, 0, 0, 0, 1, 1, 0}),
		"a protocol twice": frame(join, 2),
		"2^31 partitions": frame(&kmsg.CreateTopicsRequest{
			Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "wide", NumPartitions: math.MaxInt32, ReplicationFactor: 1}},
		}, 4),
	} {
		if err := send(t, b, bytes, 20*time.Second); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: got %v, want the connection closed", name, err)
		}
	}
	// A client that is newer than the broker must still be told which versions to use.
	check(t, send(t, b, frame(&kmsg.ApiVersionsRequest{}, 99), 20*time.Second))
	expectRecords(t, b)
}

func TestAWriteToSeveralDeletedTopicsLeavesTheBrokerRunning(t *testing.T) {
	b := start(t, t.TempDir())
	check(t, b.cluster.CreateTopic("t", 1, nil))
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()))
	check(t, err)
	defer client.Close()
	partitions := []kmsg.ProduceRequestTopicPartition{{}}
	request := &kmsg.ProduceRequest{Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "gone", TopicID: [16]byte{1}, Partitions: partitions}, {Topic: "gone-too", TopicID: [16]byte{2}, Partitions: partitions},
	}}
	response, err := request.RequestWith(t.Context(), client)
	check(t, err)
	if topics := response.Topics; len(topics) != 2 || topics[0].Partitions[0].ErrorCode == 0 || topics[1].Partitions[0].ErrorCode == 0 {
		t.Errorf("got %+v, want both refused", topics)
	}
	expectRecords(t, b)
}

// randomise sets every field to a value from the edges of its range, or to a name that exists.
func randomise(random *rand.Rand, v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.CanInt():
		v.SetInt([]int64{0, 0, 1, 1, 2, 4, -1, -1, -2, 10_000, math.MaxInt32, math.MinInt32, math.MaxInt64}[random.IntN(13)])
	case v.Kind() == reflect.Bool:
		v.SetBool(random.IntN(2) == 0)
	case v.Kind() == reflect.String:
		v.SetString([]string{"", "", "t", "t", "g", "retention.ms"}[random.IntN(6)])
	case v.Kind() == reflect.Pointer && random.IntN(2) == 0:
		v.Set(reflect.New(v.Type().Elem()))
		randomise(random, v.Elem())
	case v.Kind() == reflect.Slice:
		length := random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		for i := range length {
			randomise(random, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			randomise(random, field)
		}
	}
}

func TestRandomRequestsLeaveTheBrokerRunning(t *testing.T) {
	b := start(t, t.TempDir())
	check(t, b.cluster.CreateTopic("t", 2, nil))
	random := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		if request := kmsg.RequestForKey(int16(random.IntN(kmsg.MaxKey + 1))); request != nil {
			randomise(random, reflect.ValueOf(request).Elem())
			// Many are refused, or wait for data.
			_ = send(t, b, frame(request, int16(random.IntN(int(request.MaxVersion())+1))), 10*time.Millisecond)
		}
	}
	_, err := b.admin.ListTopics(t.Context())
	check(t, err)
}
