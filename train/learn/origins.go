package learn

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
)

// Image is a stored image. Its file is named by a hash, so IDs lead back to where it came from.
type Image struct {
	File  string   `json:"file"`
	Label string   `json:"label"`
	IDs   []string `json:"ids"` // every id or path under which it has arrived, the earliest first
}

// Images lists the stored images in the order of their files.
func (f *Folder) Images(ctx context.Context) ([]Image, error) {
	images, err := f.storedImages(ctx)
	if err != nil {
		return nil, err
	}
	origins, err := f.journal.origins(ctx)
	list := make([]Image, 0, len(images))
	for id, image := range images {
		list = append(list, Image{image.path, image.label, append([]string{}, origins[id]...)})
	}
	slices.SortFunc(list, func(a, b Image) int { return cmp.Compare(a.File, b.File) })
	return list, err
}

// saveOrigins notes the ids of all arrivals that were not refused, also of those that change no label.
func (j journal) saveOrigins(ctx context.Context, images []identified, faults []error) error {
	var rows [][]any
	for i, image := range images {
		if faults[i] == nil && image.ID != "" {
			rows = append(rows, []any{string(image.id), image.ID})
		}
	}
	return executeEach(ctx, j.DB, "INSERT OR IGNORE INTO origins VALUES (?, ?)", rows)
}

func (j journal) origins(ctx context.Context) (map[imageID][]string, error) {
	origins := map[imageID][]string{}
	return origins, query(ctx, j.DB, func(row *sql.Rows) error {
		var image imageID
		var id string
		err := row.Scan(&image, &id)
		origins[image] = append(origins[image], id)
		return err
	}, "SELECT image, id FROM origins ORDER BY rowid")
}
