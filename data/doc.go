// Package data brings images in: it finds, splits, decodes, resizes, augments and batches them.
// It knows no network.
//
// A [Preprocess] is the one way from a file to a tensor, for training, evaluation and serving alike.
// A [Set] is a list of labelled pictures, which goes through these steps:
//
//	set, err := data.Open(path)                            // list the files
//	profile := set.Profile()                               // look at a few, to choose a Preprocess
//	set, err = set.Prepare(ctx, pre, data.PrepareConfig{}) // decode each once: check, hash, cache
//	train, val, err := set.Split(data.SplitConfig{Seed: 1})
//	loader, err := data.NewLoader(train, data.LoaderConfig{Batch: 64, Shuffle: true})
//	for batch, err := range loader.Epoch(ctx, epoch, 0) { ... }
//
// Tensors are float32 and channels-last: [H,W,C] for an image and [N,H,W,C] for a batch.
package data
