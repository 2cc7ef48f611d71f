package broker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// kfake trusts its clients: it allocates whatever size a frame claims, and panics on some requests that
// Kafka refuses. So each frame is checked before kfake sees it.

const (
	maxProduceBytes = 100 << 20 // Kafka's socket.request.max.bytes
	// maxRequestBytes is for every other request, whose lists take far more memory once parsed.
	maxRequestBytes = 2 << 20
	maxPartitions   = 10_000 // of one topic
	maxBatches      = 10 * maxPartitions
)

// readRequest reads one frame, size included, and fails unless it holds a well-formed request.
func readRequest(r io.Reader) ([]byte, error) {
	var head [8]byte // size, API key, version
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	fields := kbin.Reader{Src: head[:]}
	size, key, version := int64(fields.Uint32()), fields.Int16(), fields.Int16()
	request, limit := kmsg.RequestForKey(key), int64(maxRequestBytes)
	if key == kmsg.Produce.Int16() {
		limit = maxProduceBytes
	}
	switch {
	case size > limit || size < 10:
		return nil, malformed{fmt.Errorf("a frame of %d bytes, which starts with %q", size, head[:])}
	case request == nil:
		return nil, malformed{fmt.Errorf("unknown API key %d", key)}
	}
	request.SetVersion(version)

	// The buffer grows with what arrives, not with what is claimed.
	frame := bytes.NewBuffer(append(make([]byte, 0, min(size, maxRequestBytes)+2*bytes.MinRead), head[:]...))
	if _, err := io.CopyN(frame, r, size-4); err != nil {
		return nil, err
	}
	if err := checkRequest(request, kbin.Reader{Src: frame.Bytes()[len(head):]}); err != nil {
		return nil, malformed{fmt.Errorf("%s v%d: %w", kmsg.NameForKey(key), version, err)}
	}
	return frame.Bytes(), nil
}

// malformed is an error in what a client sent, not in its connection.
type malformed struct{ error }

func checkRequest(request kmsg.Request, r kbin.Reader) error {
	r.Int32()          // correlation id
	r.NullableString() // client id
	if request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if err := r.Complete(); err != nil {
		return err
	}
	if _, isProduce := request.(*kmsg.ProduceRequest); isProduce {
		return checkProduce(request, r)
	}
	if err := request.ReadFrom(r.Src); err != nil {
		return err
	}
	tooMany := false
	switch request := request.(type) {
	case *kmsg.CreateTopicsRequest:
		tooMany = slices.ContainsFunc(request.Topics, func(t kmsg.CreateTopicsRequestTopic) bool { return t.NumPartitions > maxPartitions })
	case *kmsg.CreatePartitionsRequest:
		tooMany = slices.ContainsFunc(request.Topics, func(t kmsg.CreatePartitionsRequestTopic) bool { return t.Count > maxPartitions })
	case *kmsg.JoinGroupRequest:
		return checkProtocols(request.Protocols)
	}
	if tooMany {
		return fmt.Errorf("a topic has at most %d partitions", maxPartitions)
	}
	return nil
}

// checkProtocols refuses a list in which kfake would find no protocol that the whole group supports.
func checkProtocols(protocols []kmsg.JoinGroupRequestProtocol) error {
	names := map[string]bool{}
	for _, protocol := range protocols {
		names[protocol.Name] = true
	}
	if len(names) == 0 || len(names) < len(protocols) {
		return errors.New("a member must name at least one assignment strategy, and none twice")
	}
	return nil
}

// checkProduce walks the request, where kmsg would first allocate as many entries as a list claims.
func checkProduce(request kmsg.Request, r kbin.Reader) error {
	count, id, name, batch, skipTags := r.ArrayLen, r.NullableString, r.String, r.NullableBytes, func() {}
	if request.IsFlexible() {
		count, id, name, batch = r.CompactArrayLen, r.CompactNullableString, r.CompactString, r.CompactNullableBytes
		skipTags = func() { kmsg.SkipTags(&r) }
	}
	if request.GetVersion() >= 3 {
		id() // transactional id
	}
	r.Span(2 + 4) // acks, time-out
	entries := 0
	for topics := count(); topics > 0 && entries < maxBatches; topics, entries = topics-1, entries+1 {
		if request.GetVersion() >= 13 {
			r.Uuid()
		} else {
			name()
		}
		for partitions := count(); partitions > 0 && entries < maxBatches; partitions, entries = partitions-1, entries+1 {
			r.Int32() // partition
			if err := checkBatch(batch()); err != nil {
				return err
			}
			skipTags()
		}
		skipTags()
	}
	if entries >= maxBatches {
		return errors.New("too many partitions")
	}
	return r.Complete()
}

// checkBatch checks the records' count and lengths. kfake checks the batch's header and checksum.
func checkBatch(raw []byte) error {
	const codecBits = 0b111
	var batch kmsg.RecordBatch
	if readable := batch.ReadFrom(raw) == nil && batch.Magic == 2; !readable {
		return nil // kfake answers CORRUPT_MESSAGE.
	}
	if batch.NumRecords < 1 { // The partition's offsets would stand still or go back.
		return fmt.Errorf("a batch of %d records", batch.NumRecords)
	}
	if batch.Attributes&codecBits != 0 {
		return nil
	}
	records := batch.Records
	for range batch.NumRecords {
		length, used := binary.Varint(records)
		if used <= 0 || length <= 0 || length > int64(len(records)-used) {
			return errors.New("a record does not fit its batch")
		}
		records = records[used+int(length):]
	}
	return nil
}
