package heif

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

var errRefused = errors.New("its coded picture cannot be decoded")

// module is a compiled decoder, which many instances may run at once.
type module struct {
	runtime wazero.Runtime
	code    wazero.CompiledModule
}

func compileOnce(zipped []byte) func() (module, error) {
	return sync.OnceValues(func() (m module, err error) {
		unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
		if err != nil {
			return m, err
		}
		wasm, err := io.ReadAll(unzipped)
		if err != nil {
			return m, err
		}
		ctx := context.Background()
		m.runtime = wazero.NewRuntime(ctx)
		if _, err = wasi_snapshot_preview1.Instantiate(ctx, m.runtime); err != nil {
			return m, err
		}
		m.code, err = m.runtime.CompileModule(ctx, wasm)
		return m, err
	})
}

// fixedMemory is the memory of one instance at a time. It grows only within its capacity, so it
// never moves, and malloc fails at the limit.
type fixedMemory struct{ used []byte }

func newFixedMemory(capacity int64) *fixedMemory {
	return &fixedMemory{make([]byte, 0, min(capacity, math.MaxInt32))}
}

func (m *fixedMemory) Allocate(_, _ uint64) experimental.LinearMemory {
	clear(m.used)
	m.used = m.used[:0]
	return m
}

func (m *fixedMemory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.used)) {
		return nil
	}
	m.used = m.used[:size]
	return m.used
}

// Free leaves it to the collector, since the pixels lie in it.
func (*fixedMemory) Free() {}

// instance is a running decoder. It sees no file, network or memory but its own, and what it prints is dropped.
type instance struct{ module api.Module }

func instantiate(compiled func() (module, error), memory *fixedMemory) (instance, error) {
	m, err := compiled()
	if err != nil {
		return instance{}, err
	}
	ctx := experimental.WithMemoryAllocator(context.Background(), memory)
	running, err := m.runtime.InstantiateModule(ctx, m.code, wazero.NewModuleConfig().WithName(""))
	return instance{running}, err
}

func (in instance) close() { _ = in.module.Close(context.Background()) }

// call gives errRefused for a result of zero, and for a trap, whose own text is a stack of numbers.
func (in instance) call(function string, arguments ...uint64) (uint32, error) {
	results, err := in.module.ExportedFunction(function).Call(context.Background(), arguments...)
	if err != nil || uint32(results[0]) == 0 {
		return 0, errRefused
	}
	return uint32(results[0]), nil
}

// buffer is a block of an instance's memory, as the decoder and we see it.
type buffer struct {
	address uint64
	bytes   []byte
}

func (in instance) allocate(size int) (buffer, error) {
	address, err := in.call("malloc", uint64(size))
	view, ok := in.module.Memory().Read(address, uint32(size))
	if err != nil || !ok {
		return buffer{}, errRefused
	}
	return buffer{uint64(address), view}, nil
}
