package data

import (
	"math/rand/v2"

	"github.com/cnn/cnn/internal/splitmix"
)

// purpose keeps the random choices that are made from one seed independent of each other.
type purpose uint64

const (
	forSplitting purpose = iota
	forBalancing
	forProfiling
	forShuffling
	forAugmenting
	forMirroring
)

// randomKey is a random number that depends on its arguments alone.
func randomKey(seed uint64, use purpose, epoch, image int) uint64 {
	return splitmix.Hash(seed, uint64(use), uint64(epoch), uint64(image))
}

func newRandom(seed uint64, use purpose, epoch int) *rand.Rand {
	key := randomKey(seed, use, epoch, 0)
	return rand.New(rand.NewPCG(key, key))
}
