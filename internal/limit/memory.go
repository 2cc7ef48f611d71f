package limit

import (
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory is the bytes that this machine, or its container, has.
var Memory = sync.OnceValue(func() int64 {
	least := uint64(1 << 50) // where the system does not say
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil {
			least = min(least, bytes)
		}
	}
	return int64(least)
})

// CacheBytes is the usual size of the cache of training images. Held-out images get a quarter as much.
func CacheBytes() int64 { return min(1<<30, Memory()/8) }

// FetchedBytes is the most that a server holds of the images that it fetches by key.
func FetchedBytes() int64 { return min(128<<20, Memory()/8) }

// DecodeBytes is the most that decoding one picture may take: two thirds of the heap, or of Go's
// memory limit (GOMEMLIMIT) if that is less.
func DecodeBytes() int64 { return max(min(HeapBytes(), debug.SetMemoryLimit(-1))/3*2, 64<<20) }

// HeapBytes is what the caches, the program and the system leave for networks and all else.
func HeapBytes() int64 { return Memory()/100*85 - CacheBytes() - CacheBytes()/4 }
