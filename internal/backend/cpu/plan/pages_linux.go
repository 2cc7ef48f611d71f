// Transparent huge pages for large buffers.

package plan

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for 2 MB pages, which fault in faster and spare the TLB. A refusal only costs speed.
func preferHugePages(data []float32) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), 4*len(data))
	if len(bytes) >= 2<<20 {
		skip := -uintptr(unsafe.Pointer(&bytes[0])) % uintptr(os.Getpagesize())
		_ = unix.Madvise(bytes[skip:], unix.MADV_HUGEPAGE)
	}
}
