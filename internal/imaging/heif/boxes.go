package heif

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
)

// cursor reads big-endian fields. Past the end it gives zeros, and notes that.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(count uint64) []byte {
	if count > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:count]
	c.rest = c.rest[count:]
	return taken
}

func (c *cursor) number(size uint64) (value uint64) {
	for _, b := range c.bytes(size) {
		value = value<<8 | uint64(b)
	}
	return value
}

// versionAndFlags begin a "full box".
func (c *cursor) versionAndFlags() (version, flags uint64) { return c.number(1), c.number(3) }

// twoOrFour reads an item's id or a count, which later versions of a box widen.
func (c *cursor) twoOrFour(wide bool) uint64 {
	if wide {
		return c.number(4)
	}
	return c.number(2)
}

// boxes yields the type and content of each whole box in data.
func boxes(data []byte) iter.Seq2[string, *cursor] {
	return func(yield func(string, *cursor) bool) {
		for c := (cursor{rest: data}); len(c.rest) > 0; {
			length, kind := c.number(4), string(c.bytes(4))
			switch length {
			case 0:
				length = uint64(len(c.rest))
			case 1:
				length = c.number(8) - 16
			default:
				length -= 8
			}
			if content := c.bytes(length); c.short || !yield(kind, &cursor{rest: content}) {
				return
			}
		}
	}
}

// box frames content.
func box(kind string, content ...[]byte) []byte {
	body := slices.Concat(content...)
	return slices.Concat(u32(8+len(body)), []byte(kind), body)
}

func u16(values ...uint16) []byte {
	fields, _ := binary.Append(nil, binary.BigEndian, values)
	return fields
}

func u32(values ...int) (fields []byte) {
	for _, value := range values {
		fields = binary.BigEndian.AppendUint32(fields, uint32(value))
	}
	return fields
}

// An item is a coded picture, a grid of them, or metadata.
type item struct {
	kind       string
	extents    [][]byte // its data, in pieces
	cutOff     bool
	properties []property          // in the order in which they apply
	references map[string][]uint64 // the ids of other items, by the type of reference
}

type property struct {
	kind    string
	content []byte
}

// property gives the content of the first of a kind that begins with prefix, or nil.
func (it *item) property(kind, prefix string) []byte {
	for _, p := range it.properties {
		if p.kind == kind && len(p.content) >= len(prefix) && string(p.content[:len(prefix)]) == prefix {
			return p.content
		}
	}
	return nil
}

// data joins the extents, which may not add up to more than the file.
func (it *item) data(most int) ([]byte, error) {
	for _, extent := range it.extents {
		most -= len(extent)
	}
	if it.cutOff || most < 0 || len(it.extents) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return slices.Concat(it.extents...), nil
}

// meta is the box that describes a file's items.
type meta struct {
	items   map[uint64]*item
	primary uint64
}

func readMeta(file []byte) (m meta, err error) {
	const mostBytes = 1 << 20 // of the boxes that list things; an iPhone's take 4 KiB
	parts := map[string]*cursor{}
	for kind, content := range boxes(file) {
		if kind == "meta" {
			content.versionAndFlags()
			for kind, part := range boxes(content.rest) {
				if slices.Contains([]string{"pitm", "iinf", "iloc", "iprp", "iref", "idat"}, kind) {
					parts[kind] = part
				}
			}
			break
		}
	}
	for _, kind := range []string{"pitm", "iinf", "iloc", "iprp"} {
		if parts[kind] == nil || kind != "iprp" && len(parts[kind].rest) > mostBytes {
			return m, errors.New("it describes no still picture")
		}
	}
	version, _ := parts["pitm"].versionAndFlags()
	m = meta{items: map[uint64]*item{}, primary: parts["pitm"].twoOrFour(version > 0)}
	m.readKinds(parts["iinf"])
	var inline []byte
	if idat := parts["idat"]; idat != nil {
		inline = idat.rest
	}
	m.readLocations(parts["iloc"], file, inline)
	m.readProperties(parts["iprp"], mostBytes)
	if iref := parts["iref"]; iref != nil && len(iref.rest) <= mostBytes {
		m.readReferences(iref)
	}
	return m, nil
}

// item gives a blank one for an id that the file does not list.
func (m meta) item(id uint64) *item {
	if it := m.items[id]; it != nil {
		return it
	}
	return &item{references: map[string][]uint64{}}
}

func (m meta) readKinds(iinf *cursor) {
	version, _ := iinf.versionAndFlags()
	iinf.twoOrFour(version > 0)
	for _, entry := range boxes(iinf.rest) {
		if version, _ := entry.versionAndFlags(); version >= 2 {
			id := entry.twoOrFour(version > 2)
			entry.number(2) // its protection
			m.items[id] = &item{kind: string(entry.bytes(4)), references: map[string][]uint64{}}
		}
	}
}

func (m meta) readLocations(iloc *cursor, file, inline []byte) {
	version, _ := iloc.versionAndFlags()
	sizes := iloc.number(2)
	offsetSize, lengthSize, baseSize, indexSize := sizes>>12, sizes>>8&15, sizes>>4&15, sizes&15*min(version, 1)
	for count := iloc.twoOrFour(version > 1); count > 0 && !iloc.short; count-- {
		it, source := m.item(iloc.twoOrFour(version > 1)), file
		if version > 0 && iloc.number(2)&15 != 0 { // the construction method
			source = inline
		}
		iloc.number(2) // the file that holds it
		base, extents := iloc.number(baseSize), iloc.number(2)
		if lengthSize == 0 {
			extents = min(extents, 1)
		}
		for ; extents > 0 && !iloc.short; extents-- {
			iloc.number(indexSize)
			data := cursor{rest: source}
			data.bytes(base + iloc.number(offsetSize))
			extent := data.rest // A length of zero means all the rest.
			if length := iloc.number(lengthSize); length > 0 {
				extent = data.bytes(length)
			}
			it.extents, it.cutOff = append(it.extents, extent), it.cutOff || data.short
		}
	}
}

func (m meta) readProperties(iprp *cursor, allowance int) {
	const mostProperties = 1 << 15
	all := []property{{}} // They count from 1.
	for kind, c := range boxes(iprp.rest) {
		if kind == "ipco" {
			for kind, content := range boxes(c.rest) {
				if len(all) < mostProperties {
					all = append(all, property{kind, content.rest})
				}
			}
		}
		if kind != "ipma" || len(c.rest) > allowance {
			continue
		}
		allowance -= len(c.rest)
		version, flags := c.versionAndFlags()
		size := 1 + flags&1
		for count := c.number(4); count > 0 && !c.short; count-- {
			it := m.item(c.twoOrFour(version > 0))
			for range c.number(1) {
				if index := c.number(size) &^ (1 << (8*size - 1)); index < uint64(len(all)) && !c.short { // The top bit says "essential".
					it.properties = append(it.properties, all[index])
				}
			}
		}
	}
}

func (m meta) readReferences(iref *cursor) {
	version, _ := iref.versionAndFlags()
	for kind, c := range boxes(iref.rest) {
		from := m.item(c.twoOrFour(version > 0))
		for count := c.number(2); count > 0 && len(c.rest) > 0; count-- {
			from.references[kind] = append(from.references[kind], c.twoOrFour(version > 0))
		}
	}
}
