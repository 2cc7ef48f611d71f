// Package splitmix derives random numbers from seeds and counters, with no state.
package splitmix

// Hash is a well-mixed function of its arguments, by SplitMix64's finaliser. Splits and stored
// fingerprints follow from it, so it must never change.
func Hash(words ...uint64) (hash uint64) {
	for _, word := range words {
		hash += word + 0x9e3779b97f4a7c15
		hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
		hash = (hash ^ hash>>27) * 0x94d049bb133111eb
		hash ^= hash >> 31
	}
	return hash
}
