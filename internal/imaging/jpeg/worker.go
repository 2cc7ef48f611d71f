// Decoding a scan: its MCUs in order, a few at a time, on one thread or on several between restart markers.

package jpeg

import (
	"cmp"
	"errors"
	"sync"
)

// leastSharedBytes of coded data repay another thread.
const leastSharedBytes = 64 << 10

// entropyDecoder turns coded data into coefficients.
type entropyDecoder interface {
	start(data []byte) // of a restart interval
	decode(s *scan, c *chunk, fromMCU, toMCU int)
	status() (rest []byte, err error)
}

// worker decodes a range of a scan's MCUs.
type worker struct {
	*Decoder
	huffman    huffmanDecoder
	arithmetic *arithmeticDecoder
	chunk      chunk
}

// decodeScan takes the file from the scan's coded data on, and returns what follows that, less some of its last bytes.
func (d *Decoder) decodeScan(data []byte) (rest []byte, err error) {
	if !d.header.arithmetic {
		if err := d.findHuffmanTables(); err != nil {
			return nil, err
		}
	}
	total := d.scan.across * d.scan.down
	threads := max(min(d.options.Threads, len(data)/leastSharedBytes, total/d.scan.interval), 1)
	for len(d.workers) < threads {
		d.workers = append(d.workers, &worker{Decoder: d})
	}
	if threads == 1 {
		return d.workers[0].run(data, 0, total)
	}
	return d.shareScan(data, threads)
}

func (d *Decoder) shareScan(data []byte, threads int) (rest []byte, err error) {
	s, faults := &d.scan, make([]error, threads)
	total := s.across * s.down
	boundary := func(part int) int { // an MCU that begins both an interval and a chunk
		mcu := divideUp(total*part/threads, s.interval) * s.interval
		for mcu < total && mcu%s.across%chunkMCUs != 0 {
			mcu += s.interval
		}
		return min(mcu, total)
	}
	var workers sync.WaitGroup
	for part, at := 0, 0; at < total && err == nil; part++ {
		from, to, own := at, boundary(part+1), data
		workers.Go(func() {
			after, err := d.workers[part].run(own, from, to)
			if faults[part] = err; to == total {
				rest = after
			}
		})
		for ; at < to && to < total && err == nil; at += s.interval {
			data, err = afterRestart(data, at/s.interval)
		}
		at = to
	}
	workers.Wait()
	return rest, cmp.Or(cmp.Or(faults...), err)
}

// afterRestart finds the marker that ends an interval.
func afterRestart(data []byte, interval int) ([]byte, error) {
	switch marker, rest := nextMarker(data); marker {
	case firstRestart + byte(interval%8):
		return rest, nil
	case 0, endOfImage:
		return nil, errCutOff
	}
	return nil, errors.New("a restart marker is missing, and with it a part of the picture")
}

// run takes the coded data of an MCU that begins an interval and a chunk.
func (w *worker) run(data []byte, from, to int) (rest []byte, err error) {
	s, entropy := &w.scan, w.entropyDecoder()
	w.chunk.reset(s, &w.outputs)
	entropy.start(data)
	for mcu, restart := from, from+s.interval; mcu < to; {
		if mcu == restart {
			if rest, err = afterRestart(rest, mcu/s.interval-1); err != nil {
				return nil, err
			}
			entropy.start(rest)
			restart += s.interval
		}
		x, y := mcu%s.across, mcu/s.across
		first := x / chunkMCUs * chunkMCUs
		width := min(chunkMCUs, s.across-first)
		if s.progressive {
			w.chunk.moveTo(s, &w.outputs, first, y)
		}
		count := min(first+width-x, restart-mcu)
		entropy.decode(s, &w.chunk, x-first, x-first+count)
		if rest, err = entropy.status(); err != nil {
			return nil, err
		}
		if mcu += count; !s.progressive && x+count == first+width {
			w.chunk.transform(w.kernels, &w.outputs, first, y, width)
		}
	}
	return rest, nil
}

func (w *worker) entropyDecoder() entropyDecoder {
	if !w.header.arithmetic {
		return &w.huffman
	}
	if w.arithmetic == nil {
		w.arithmetic = new(arithmeticDecoder)
	}
	return w.arithmetic
}
