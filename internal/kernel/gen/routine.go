// The instructions that every architecture has, and register allocation within a routine.

package main

import (
	"fmt"
	"strings"
)

// scalar is a 64-bit integer or pointer: a register, a slot on the stack, a field or a literal.
type scalar string

// vector is a vector register.
type vector int

// address is base + 4·index + offset bytes. Base and index are registers, and index may be empty.
type address struct {
	base, index scalar
	offset      int
}

// operand is a vector, an address or a constant.
type operand any

// constant is a number in every lane.
type constant float32

type arithmetic int

const (
	add arithmetic = iota
	subtract
	multiply
	divide
	maximum     // gives b where b is NaN
	minimum     // likewise
	multiplyAdd // dst += a·b
)

type comparison int

const (
	less comparison = iota
	equal
)

// machine spells instructions for one architecture.
type machine interface {
	register() scalar // a new register
	variable() scalar // a new scalar that is seldom used, and may live on the stack
	scratch() scalar  // a register that any scalar instruction may overwrite
	field(name string) scalar
	fieldAddress(name string) address
	stack(dst scalar, vectors int) // points dst at aligned room on the stack

	set(dst, src scalar)
	increase(dst, by scalar)
	offset(dst, base, values scalar) // dst = base + 4·values
	entry(dst, table scalar, i int)  // dst = table[i], an int32
	jumpIfZero(s scalar, label string)
	jumpIfBelow(a, b scalar, label string)
	jumpIfBit(s scalar, bit int, label string)
	halve(s scalar)
	countDown(s scalar, label string) // decrements s, and jumps unless it is then zero
	prefetch(at address, level int)

	zero(dst vector)
	load(dst vector, src operand)
	store(dst address, src vector)
	broadcast(dst vector, src address)
	compute(op arithmetic, dst, a vector, b operand)
	squareRoot(dst, src vector)
	shiftLeft(dst, src vector, bits int)
	keepIf(dst, value, a vector, test comparison, b operand) // dst = value where a test b, else 0
	multiplyAddScalar(sums, factors []vector, at address)    // sums[i] += factors[i] · the value at

	toFloats(v vector) // of integers
	// Bytes have their addresses as if they were float32.
	loadBytes(dst vector, at address)     // as integers
	storeBytes(at address, levels vector) // rounds and saturates floats, and overwrites them

	enter() string // the frame's size and the first instructions
	leave()
}

// file collects the routines of one assembly file.
type file struct {
	*target
	text, data, declarations strings.Builder
	written                  map[string]bool // routines and constants
}

// routine is one function being written. Its argument is a pointer to a struct.
type routine struct {
	machine
	*file
	argument       string
	prologue, body strings.Builder
	out, start     *strings.Builder // where instructions go, and where constants are loaded
	labels         int
	used           int // vector registers in use, counted from the first
	held           map[constant]vector
	mayLoseNaN     bool // see [routine.gate]
}

// routine writes a function, unless the file has it already, and returns its name.
func (f *file) routine(name, argument string, write func(*routine)) string {
	if f.written[name] {
		return name
	}
	f.written[name] = true
	r := f.newRoutine(argument, write)
	r.leave()
	fmt.Fprintf(&f.text, "\nTEXT ·%s(SB), %s%s%s", name, r.enter(), r.prologue.String(), r.body.String())
	fmt.Fprintf(&f.declarations, "\n//go:noescape\nfunc %s(args *%s)\n", name, argument)
	return name
}

// subroutine is a routine that only others in its file call. They share all registers, and it has no frame.
func (f *file) subroutine(name, argument string, write func(*routine)) string {
	if !f.written[name] {
		f.written[name] = true
		r := f.newRoutine(argument, write)
		fmt.Fprintf(&f.text, "\nTEXT %s<>(SB), NOSPLIT|NOFRAME, $0-0\n%s%s\tRET\n", name, r.prologue.String(), r.body.String())
	}
	return name + "<>(SB)"
}

func (f *file) newRoutine(argument string, write func(*routine)) *routine {
	r := &routine{file: f, argument: argument, held: map[constant]vector{}}
	r.machine, r.out, r.start = f.newMachine(r), &r.body, &r.prologue
	write(r)
	return r
}

func (r *routine) emit(format string, args ...any) { fmt.Fprintf(r.out, "\t"+format+"\n", args...) }

func literal(n int) scalar { return scalar(fmt.Sprintf("$%d", n)) }

// length is the length of a field that is a slice.
func (r *routine) length(name string) scalar { return r.field(name + "+8") }

func (r *routine) vectorBytes() int { return 4 * r.Lanes }

// from starts a new register or variable at a value.
func (r *routine) from(s, value scalar) scalar {
	r.set(s, value)
	return s
}

func (r *routine) advance(pointer, values scalar) { r.offset(pointer, pointer, values) }

func (r *routine) vector() vector {
	if r.used++; r.used+len(r.held) > r.vectors {
		panic("out of vector registers")
	}
	return vector(r.used - 1)
}

func (r *routine) newVectors(n int) []vector {
	vectors := make([]vector, n)
	for i := range vectors {
		vectors[i] = r.vector()
	}
	return vectors
}

// loaded is a new register that holds src.
func (r *routine) loaded(src operand) vector {
	v := r.vector()
	r.load(v, src)
	return v
}

// holding is a register with a constant, which must not be overwritten.
func (r *routine) holding(c constant) vector {
	if v, held := r.held[c]; held {
		return v
	}
	return r.loaded(c)
}

// isAVX2 reports whether that is the target. There each use of a constant reads memory.
func (r *routine) isAVX2() bool { return r.arch == "amd64" && !r.x86().wide() }

// splat is a new register with a float32 field in every lane.
func (r *routine) splat(field string) vector {
	v := r.vector()
	r.broadcast(v, r.fieldAddress(field))
	return v
}

// scope frees the vector registers that body takes.
func (r *routine) scope(body func()) {
	used := r.used
	body()
	r.used = used
}

// hold keeps a constant in one of the last registers for the whole routine.
func (r *routine) hold(c constant, fill func(vector)) vector {
	v, ok := r.held[c]
	if !ok {
		const working = 16 // no routine that has constants needs more registers than this
		if v = vector(r.vectors - 1 - len(r.held)); v < working {
			panic("out of registers for constants")
		}
		r.held[c] = v
		r.atStart(func() { fill(v) })
	}
	return v
}

// atStart puts what write emits before all the rest of the routine.
func (r *routine) atStart(write func()) {
	out := r.out
	r.out = r.start
	write()
	r.out = out
}

// withOwnConstants holds body's constants only while it runs, for routines that have no registers to spare.
func (r *routine) withOwnConstants(body func()) {
	out, start, held := r.out, r.start, r.held
	var rest strings.Builder
	r.out, r.start, r.held = &rest, out, map[constant]vector{}
	r.scope(body)
	out.WriteString(rest.String())
	r.out, r.start, r.held = out, start, held
}
