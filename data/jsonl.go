package data

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cnn/cnn/internal/limit"
)

// readJSONLines takes in an object on each line, as in Hugging Face's metadata.jsonl. The first
// object's keys are the header.
func (t *table) readJSONLines(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit.RowBytes)
	var keys []string
	for line := 1; lines.Scan(); line++ {
		if line > limit.DataEntries {
			return errTooManyEntries
		} else if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var object map[string]json.RawMessage
		if err := json.Unmarshal(lines.Bytes(), &object); err != nil {
			t.skipped = append(t.skipped, skip(t.rowName(line), fmt.Errorf("the line is not a JSON object: %w", err)))
			continue
		}
		if keys == nil {
			keys = slices.Sorted(maps.Keys(object))
			if t.columns = knownColumns(keys); t.columns.path < 0 {
				return errNoColumns
			}
		}
		cells := make([]string, len(keys))
		for i, key := range keys {
			if json.Unmarshal(object[key], &cells[i]) != nil {
				cells[i] = string(object[key]) // a number or a list
			}
		}
		if err := t.addRow(cells, line); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return lines.Err()
}
