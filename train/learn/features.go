package learn

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/train"
)

const featuresFile = "features.db"

var featuresSchema = []string{"CREATE TABLE features (image TEXT PRIMARY KEY, backbone TEXT NOT NULL, vector BLOB NOT NULL)"}

// featureCache keeps what the backbone made of each image, whatever its label, across restarts.
type featureCache struct{ *sql.DB }

// fill runs the backbone over the images that the cache lacks, and counts them. Known are all that
// now have features: the backbone may refuse some, such as a 16-bit frame far outside its range.
func (c featureCache) fill(ctx context.Context, backbone *train.Backbone, examples []example) (known map[imageID]bool, computed int, err error) {
	version, known := backbone.Version(), map[imageID]bool{}
	if _, err := c.ExecContext(ctx, "DELETE FROM features WHERE backbone != ?", version); err != nil {
		return nil, 0, err
	}
	err = query(ctx, c.DB, func(row *sql.Rows) error {
		var id imageID
		err := row.Scan(&id)
		known[id] = true
		return err
	}, "SELECT image FROM features")
	if err != nil {
		return nil, 0, err
	}
	lacking := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return known[e.id] })
	for chunk := range slices.Chunk(lacking, 2048) { // A crash loses little work.
		if err := c.add(ctx, backbone, version, chunk, known); err != nil {
			return nil, 0, err
		}
	}
	return known, len(lacking), nil
}

func (c featureCache) add(ctx context.Context, backbone *train.Backbone, version string, examples []example, known map[imageID]bool) error {
	images, err := setOf(examples)
	if err != nil {
		return err
	}
	var rows [][]any
	err = backbone.Extract(ctx, images, func(name string, features []float32) {
		vector, _ := binary.Append(nil, binary.LittleEndian, features) // Numbers always encode.
		rows, known[imageID(name)] = append(rows, []any{name, version, vector}), true
	})
	if most, ok := errors.AsType[*data.UnreadableError](err); ok { // Those refused before come back in each build.
		rest := slices.DeleteFunc(slices.Clone(examples), func(e example) bool {
			return slices.ContainsFunc(most.Skipped, func(s data.Skipped) bool { return s.File == string(e.id) })
		})
		if len(rest) == 0 {
			return nil
		}
		return c.add(ctx, backbone, version, rest, known)
	}
	if err != nil {
		return err
	}
	return executeEach(ctx, c.DB, "INSERT INTO features VALUES (?, ?, ?)", rows)
}

// read gives the images' features, [len(examples), width].
func (c featureCache) read(ctx context.Context, examples []example, width int) ([]float32, error) {
	values, rows := make([]float32, len(examples)*width), make(map[imageID][]int, len(examples))
	for i, e := range examples {
		rows[e.id] = append(rows[e.id], i) // An image may be asked for twice.
	}
	err := query(ctx, c.DB, func(row *sql.Rows) error {
		var id imageID
		var vector sql.RawBytes
		err := row.Scan(&id, &vector)
		if len(vector) == 4*width {
			for _, i := range rows[id] {
				for k := range width {
					values[i*width+k] = math.Float32frombits(binary.LittleEndian.Uint32(vector[4*k:]))
				}
			}
			delete(rows, id)
		}
		return err
	}, "SELECT image, vector FROM features")
	if err == nil && len(rows) > 0 {
		err = fmt.Errorf("%d images have no features; were they deleted during the build?", len(rows))
	}
	return values, err
}
