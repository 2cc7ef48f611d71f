package data

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
)

// change is what the augmentations drew for one image.
type change struct {
	random   *rand.Rand
	mirrored bool          // whether it is this image's turn to be flipped
	size     imaging.Point // in pixels

	corners                          imaging.Quad // where the frame's corners lie in the source, in pixels from its centre
	brightness, contrast, saturation float64
	colourless, inverted             bool
	gains                            []float64        // of red, green and blue; empty for no tint
	hole                             [2]imaging.Point // a box in the frame
}

// draw starts from no change and applies the list.
func (c *change) draw(list []Augmentation) {
	c.corners, c.hole = imaging.Frame(c.size), [2]imaging.Point{}
	c.brightness, c.contrast, c.saturation = 1, 1, 1
	c.colourless, c.inverted, c.gains = false, false, c.gains[:0]
	for _, a := range list {
		augmentationKinds[a.name].draw(c, a)
	}
}

// warpFirst is the order for draw: a warp starts from the frame, which it is sure to keep convex.
func warpFirst(list []Augmentation) (ordered []Augmentation) {
	for _, a := range list {
		if a.name == "warp" {
			ordered = slices.Insert(ordered, 0, a)
		} else {
			ordered = append(ordered, a)
		}
	}
	return ordered
}

// within returns a number between -most and most.
func (c *change) within(most float64) float64 { return (2*c.random.Float64() - 1) * most }

// reach is an augmentation's amount in pixels, along each axis.
func (c *change) reach(a Augmentation) imaging.Point {
	if a.pixels {
		return imaging.Pt(a.amount, a.amount)
	}
	return imaging.Pt(a.amount*c.size.X, a.amount*c.size.Y)
}

func (c *change) flip(Augmentation) {
	if c.mirrored {
		c.corners.Stretch(imaging.Pt(-1, 1), imaging.Point{})
	}
}

func (c *change) flipVertical(Augmentation) {
	if c.random.IntN(2) == 1 {
		c.corners.Stretch(imaging.Pt(1, -1), imaging.Point{})
	}
}

func (c *change) warp(a Augmentation) {
	reach := c.reach(a)
	c.corners = imaging.Frame(c.size)
	for i := range c.corners {
		c.corners[i].X += c.within(min(reach.X, maxWarp*c.size.X))
		c.corners[i].Y += c.within(min(reach.Y, maxWarp*c.size.Y))
	}
}

func (c *change) shift(a Augmentation) {
	whole := func(reach, side float64) float64 {
		most := int(math.Round(min(reach, side/2)))
		return float64(c.random.IntN(2*most+1) - most)
	}
	reach := c.reach(a)
	c.corners.Stretch(imaging.Pt(1, 1), imaging.Pt(whole(reach.X, c.size.X), whole(reach.Y, c.size.Y)))
}

func (c *change) rotate(a Augmentation) {
	sin, cos := math.Sincos(c.within(a.amount) * math.Pi / 180)
	for i, p := range c.corners {
		c.corners[i] = imaging.Pt(p.X*cos-p.Y*sin, p.X*sin+p.Y*cos)
	}
}

func (c *change) crop(a Augmentation) {
	area := 1 - c.random.Float64()*(1-a.amount)
	aspect := math.Exp(c.within(min(math.Log(4.0/3), -math.Log(area))))
	scale := imaging.Pt(math.Sqrt(area*aspect), math.Sqrt(area/aspect))
	c.corners.Stretch(scale, imaging.Pt(c.within(1-scale.X)*c.size.X/2, c.within(1-scale.Y)*c.size.Y/2))
}

func (c *change) jitter(a Augmentation) {
	c.brightness, c.contrast, c.saturation = 1+c.within(a.amount), 1+c.within(a.amount), 1+c.within(a.amount)
}

func (c *change) grey(a Augmentation) { c.colourless = c.random.Float64() < a.amount }

func (c *change) tint(a Augmentation) {
	const most = 0.3
	if c.random.Float64() < a.amount {
		c.gains = append(c.gains[:0], 1+c.within(most), 1+c.within(most), 1+c.within(most))
	}
}

func (c *change) invert(a Augmentation) { c.inverted = c.random.Float64() < a.amount }

// recolour changes the levels of an image's pixels.
func (c *change) recolour(pixels []uint8, channels int) {
	saturation := c.saturation
	if c.colourless {
		saturation = 0
	}
	if c.brightness != 1 || saturation != 1 {
		imaging.Recolour(pixels, channels, c.brightness, c.contrast, saturation)
	}
	if len(c.gains) == channels {
		imaging.Amplify(pixels, c.gains)
	}
	if c.inverted {
		imaging.Negate(pixels)
	}
}

func (c *change) cutout(a Augmentation) {
	box, centre := c.reach(a), imaging.Pt(c.random.Float64()*c.size.X, c.random.Float64()*c.size.Y)
	c.hole[0] = imaging.Pt(max(centre.X-box.X/2, 0), max(centre.Y-box.Y/2, 0))
	c.hole[1] = imaging.Pt(min(centre.X+box.X/2, c.size.X), min(centre.Y+box.Y/2, c.size.Y))
}

// cut clears the hole in an image's tensor.
func (c *change) cut(tensor []float32, width, channels int) {
	left, right := int(math.Round(c.hole[0].X)), int(math.Round(c.hole[1].X))
	for y := int(math.Round(c.hole[0].Y)); y < int(math.Round(c.hole[1].Y)); y++ {
		clear(tensor[(y*width+left)*channels : (y*width+right)*channels])
	}
}
