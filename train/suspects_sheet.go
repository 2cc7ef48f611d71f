package train

import (
	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/sheet"
)

// WriteSuspects writes a CSV sheet in which people correct the column "label", for [data.OpenConfig.Relabel].
// As it is written it changes no label. It replaces an earlier sheet only if nobody has edited that.
func WriteSuspects(path string, suspects []Suspect) error {
	return sheet.Write(path, dataset.SuspectsHeader, func(yield func([]any) bool) {
		for _, s := range suspects {
			if !yield([]any{sheet.Path(path, s.File), s.Label, s.Label, s.LooksLike, s.Doubt}) {
				return
			}
		}
	})
}
