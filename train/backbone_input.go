package train

import "github.com/cnn/cnn/data"

// Preprocess is how the backbone, and every model made from it, takes its images.
func (b *Backbone) Preprocess() data.Preprocess { return b.from.Preprocess }
