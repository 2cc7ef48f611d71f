// From planes of colour to RGB pixels, a row at a time and rounded as libjpeg does:
// chroma upsampling, [W] -> [2W], and conversion, 3 x [W] -> [W,3].

package kernel

// Upsample holds the arguments of [Set.Upsample]. Near is the nearest row of chroma and Far the next
// nearest, or Near again. A bias is added to sixteen times each level, before it is rounded down.
type Upsample struct {
	Out, Near, Far    []uint8
	EvenBias, OddBias int16
}

// Upsample doubles a row's length by libjpeg's "fancy" triangle filter: along each axis a
// pixel takes three parts of the nearest sample and one of the next.
func (s *Set) Upsample(u *Upsample) {
	last := len(u.Near) - 1
	u.Out[0] = uint8((4*u.column(0) + int(u.EvenBias)) >> 4)
	u.Out[2*last+1] = uint8((4*u.column(last) + int(u.OddBias)) >> 4)
	if s.routines.Upsample == nil || last < VectorBytes {
		upsampleTwin(u)
		return
	}
	s.routines.Upsample(onStack(u))
}

func (u *Upsample) column(i int) int { return 3*int(u.Near[i]) + int(u.Far[i]) }

// upsampleTwin makes the two pixels between each sample and the next.
func upsampleTwin(u *Upsample) {
	near, far, out := u.Near, u.Far[:len(u.Near)], u.Out
	left, even, odd := u.column(0), int(u.EvenBias), int(u.OddBias)
	for i := 1; i < len(near); i++ {
		right := 3*int(near[i]) + int(far[i])
		out[2*i-1], out[2*i] = uint8((3*left+right+odd)>>4), uint8((left+3*right+even)>>4)
		left = right
	}
}

// Colours holds the arguments of [Set.PackRGB] and [Set.YCbCrToRGB]: a row of each channel, and room for
// three bytes for each value of the first.
type Colours struct{ Out, First, Second, Third []uint8 }

// The shares of chroma in red, green and blue by JFIF, in units of 2^-16.
const (
	CrInRed   = 91881
	CbInGreen = -22554
	CrInGreen = -46802
	CbInBlue  = 116130
)

// PackRGB interleaves red, green and blue.
func (s *Set) PackRGB(c *Colours) { c.run(s.routines.PackRGB, packRGBTwin) }

// YCbCrToRGB converts Y, Cb and Cr. It rounds as libjpeg does, which package color does not.
func (s *Set) YCbCrToRGB(c *Colours) { c.run(s.routines.YCbCrToRGB, yCbCrToRGBTwin) }

func (c *Colours) run(routine, twin func(*Colours)) {
	last := len(c.First) - 1
	_, _, _ = c.Out[3*last+2], c.Second[last], c.Third[last]
	if routine == nil || len(c.First) < VectorBytes {
		routine = twin
	}
	routine(onStack(c))
}

func packRGBTwin(c *Colours) {
	out, greens, blues := c.Out, c.Second[:len(c.First)], c.Third[:len(c.First)]
	for x, red := range c.First {
		pixel := out[3*x : 3*x+3 : 3*x+3]
		pixel[0], pixel[1], pixel[2] = red, greens[x], blues[x]
	}
}

func yCbCrToRGBTwin(c *Colours) {
	out, cbs, crs := c.Out, c.Second[:len(c.First)], c.Third[:len(c.First)]
	for x, y := range c.First {
		level, cb, cr := (int(y)+256)<<16+1<<15, int(cbs[x])-128, int(crs[x])-128
		pixel := out[3*x : 3*x+3 : 3*x+3]
		pixel[0] = clampedLevel((level + CrInRed*cr) >> 16)
		pixel[1] = clampedLevel((level + CbInGreen*cb + CrInGreen*cr) >> 16)
		pixel[2] = clampedLevel((level + CbInBlue*cb) >> 16)
	}
}

// clampedLevel gives the nearest byte to a level that has been lifted by 256.
func clampedLevel(lifted int) uint8 { return clampedLevels[lifted&1023] }

var clampedLevels = func() (table [1024]uint8) {
	for i := range table {
		table[i] = uint8(min(max(i-256, 0), 255))
	}
	return table
}()
