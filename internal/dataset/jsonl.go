package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cnn/cnn/internal/limit"
)

// readJSONLines takes in an object on each line, as in Hugging Face's metadata.jsonl. The
// objects' keys are the header.
func (t *table) readJSONLines(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit.RowBytes)
	objects, keys := map[int]map[string]json.RawMessage{}, map[string]json.RawMessage{} // objects by line
	for line := 1; lines.Scan(); line++ {
		if line > limit.DataEntries {
			return errTooManyEntries
		} else if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var object map[string]json.RawMessage
		if err := json.Unmarshal(lines.Bytes(), &object); err != nil {
			t.Skipped = append(t.Skipped, Skip(t.rowName(line), fmt.Errorf("the line is not a JSON object: %w", err)))
			continue
		}
		objects[line] = object
		maps.Copy(keys, object)
	}
	if err := cmp.Or(lines.Err(), MostFailed(t.Skipped, len(objects)+len(t.Skipped))); err != nil {
		return err
	}
	header := slices.Sorted(maps.Keys(keys))
	if t.columns = t.tree.columnNames.apply(knownColumns(header)); t.columns.path < 0 {
		return errNoColumns
	}
	t.columns.pixels = nil
	for _, line := range slices.Sorted(maps.Keys(objects)) {
		cells := make([]string, len(header))
		for i, key := range header {
			if value := objects[line][key]; json.Unmarshal(value, &cells[i]) != nil {
				cells[i] = string(value) // a number or a list
			}
		}
		t.rows = append(t.rows, row{cells, line})
	}
	return nil
}
