package data

import "math/rand/v2"

// purpose keeps the random choices that are made from one seed independent of each other.
type purpose uint64

const (
	forSplitting purpose = iota
	forBalancing
	forProfiling
	forShuffling
	forAugmenting
	forMirroring
	forFingerprints
)

// randomKey is a well-mixed function of its arguments, by SplitMix64's finaliser.
func randomKey(seed uint64, use purpose, epoch, image int) uint64 {
	var key uint64
	for _, word := range [...]uint64{seed, uint64(use), uint64(epoch), uint64(image)} {
		key += word + 0x9e3779b97f4a7c15
		key = (key ^ key>>30) * 0xbf58476d1ce4e5b9
		key = (key ^ key>>27) * 0x94d049bb133111eb
		key ^= key >> 31
	}
	return key
}

func newRandom(seed uint64, use purpose, epoch int) *rand.Rand {
	key := randomKey(seed, use, epoch, 0)
	return rand.New(rand.NewPCG(key, key))
}
