// A scan's header (T.81, B.2.3), and the blocks that make up each of its MCUs.

package jpeg

import (
	"errors"

	"github.com/cnn/cnn/internal/kernel"
)

type scan struct {
	progressive  bool
	across, down int // MCUs
	interval     int // MCUs between restarts
	units        []unit
	conditioning *[2][tablesOfAKind]uint8

	first, last uint   // coefficients, in zigzag order
	band        uint64 // a bit for each of those
	bit         int16  // the value of the lowest bit that the scan brings
	refines     bool   // the higher bits came before
}

// unit is one block of an MCU.
type unit struct {
	sampling     // blocks of its component in an MCU
	x, y     int // its place among those
	coding

	// The row of blocks that is being decoded, from some MCU on.
	coefficients []int16
	groupLength  int
	nonzero      []uint64
}

type coding struct {
	dc, ac                    *huffmanTable
	component, dcSlot, acSlot uint8
	wantsAC                   bool
}

func (u *unit) block(mcu int) *block {
	x := uint(mcu*u.across + u.x)
	return (*block)(u.coefficients[x/kernel.IDCTBlocks*uint(u.groupLength)+x%kernel.IDCTBlocks*2:])
}

func (d *Decoder) readScanHeader(payload []byte) error {
	if len(payload) < 6 || len(payload) != 4+2*int(payload[0]) {
		return malformed("scan header")
	}
	s, h := &d.scan, &d.header
	entries, selection := payload[1:len(payload)-3], payload[len(payload)-3:]
	*s = scan{progressive: h.Progressive, units: s.units[:0], conditioning: &d.tables.conditioning, last: 63, bit: 1}
	if s.progressive {
		s.first, s.last, s.refines, s.bit = uint(selection[0]), uint(selection[1]), selection[2] > 15, 1<<(selection[2]&15)
		if s.first > s.last || s.last > 63 || s.first == 0 && s.last > 0 || s.first > 0 && len(entries) > 2 || selection[2]&15 > 13 {
			return malformed("scan header")
		}
	}
	s.band = 2<<s.last - 1<<s.first
	s.across, s.down = h.mcus()
	var taken [mostComponents]bool
	for at := 0; at < len(entries); at += 2 {
		i := 0 // Some encoders give components one id, and then their order tells them apart.
		for i < h.count && (h.components[i].id != entries[at] || taken[i]) {
			i++
		}
		u := unit{coding: coding{component: uint8(i), dcSlot: entries[at+1] >> 4, acSlot: entries[at+1] & 15}}
		if i == h.count || max(u.dcSlot, u.acSlot) >= tablesOfAKind {
			return malformed("scan header")
		}
		taken[i], u.sampling, u.wantsAC = true, h.components[i].sampling, d.outputs[i].wantsAC()
		if len(entries) == 2 { // A component alone has MCUs of one block, and none beyond the picture.
			s.across, s.down = divideUp(h.Width*u.across, 8*h.finest.across), divideUp(h.Height*u.down, 8*h.finest.down)
			u.sampling = sampling{1, 1}
		}
		if err := d.beginComponent(i); err != nil {
			return err
		}
		for n := range u.across * u.down {
			u.x, u.y = n%u.across, n/u.across
			s.units = append(s.units, u)
		}
	}
	if s.interval = d.tables.interval; s.interval == 0 {
		s.interval = s.across * s.down
	}
	return nil
}

// beginComponent notes what the scan brings of a component. Its first scan fixes its quantisation.
func (d *Decoder) beginComponent(i int) error {
	out, slot := &d.outputs[i], d.header.components[i].quantisation
	if d.scan.bit == 1 {
		out.unfinished &^= d.scan.band
	}
	if out.begun || d.scan.first > 0 {
		return nil
	}
	if !d.tables.hasSteps[slot] {
		return errors.New("it lacks a quantisation table")
	}
	out.begun = true
	out.setSteps(&d.tables.steps[slot])
	return nil
}

// isWanted reports whether the picture depends on the scan. At 1/8, most of a progressive file does not count.
func (s *scan) isWanted() bool { return s.first == 0 || s.units[0].wantsAC }

// findHuffmanTables gives each unit those that the scan reads.
func (d *Decoder) findHuffmanTables() (err error) {
	s := &d.scan
	for i := 0; i < len(s.units) && err == nil; i++ {
		u := &s.units[i]
		if s.first == 0 && !s.refines {
			u.dc, err = d.tables.huffmanTable(dcClass, u.dcSlot, s.progressive)
		}
		if s.last > 0 && err == nil {
			if u.ac, err = d.tables.huffmanTable(acClass, u.acSlot, s.progressive); err == nil && !s.progressive && !u.wantsAC {
				u.ac.buildSkips()
			}
		}
	}
	return err
}
