package learn

import (
	"context"
	"database/sql"
	"slices"
)

// sides says which images are held out: by the rules, but for those that were placed to suit a baseline.
type sides struct {
	Rules
	placed map[imageID]bool // true if held out
}

func (s sides) holdsOut(id imageID) bool {
	if heldOut, found := s.placed[id]; found {
		return heldOut
	}
	return s.Rules.holdsOut(id)
}

// suit chooses anew which of the examples are held out, so that a baseline can be judged fairly. By their
// hashes alone, most would be images that it has trained on. Each class holds out as many as before, or
// enough not to wait if it can spare them, and takes the unseen ones first. It returns those that move.
func (s sides) suit(examples, unseen []example) map[imageID]bool {
	isUnseen, byClass, moved := map[imageID]bool{}, map[string][]imageID{}, map[imageID]bool{}
	for _, e := range unseen {
		isUnseen[e.id] = true
	}
	for _, e := range examples {
		byClass[e.label] = append(byClass[e.label], e.id)
	}
	for _, ids := range byClass {
		var seenOnes, unseenOnes []imageID
		count := 0
		for _, id := range slices.Sorted(slices.Values(ids)) { // Those that their hash holds out come first.
			if isUnseen[id] {
				unseenOnes = append(unseenOnes, id)
			} else {
				seenOnes = append(seenOnes, id)
			}
			if s.holdsOut(id) {
				count++
			}
		}
		if len(ids) >= s.MinImages+s.MinHeldOut {
			count = min(max(count, s.MinHeldOut), len(ids)-s.MinImages)
		}
		for place, id := range slices.Concat(unseenOnes, seenOnes) {
			if heldOut := place < count; heldOut != s.holdsOut(id) {
				moved[id] = heldOut
			}
		}
	}
	return moved
}

func (j journal) saveSides(ctx context.Context, placed map[imageID]bool) error {
	var rows [][]any
	for id, heldOut := range placed {
		rows = append(rows, []any{string(id), heldOut})
	}
	return executeEach(ctx, j.DB, "REPLACE INTO sides VALUES (?, ?)", rows)
}

func (j journal) sides(ctx context.Context, rules Rules) (sides, error) {
	s := sides{rules, map[imageID]bool{}}
	return s, query(ctx, j.DB, func(row *sql.Rows) error {
		var id imageID
		var heldOut bool
		err := row.Scan(&id, &heldOut)
		s.placed[id] = heldOut
		return err
	}, "SELECT image, held_out FROM sides")
}
