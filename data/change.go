package data

import (
	"math"
	"math/rand/v2"
	"slices"
)

// change is what the augmentations drew for one image.
type change struct {
	random   *rand.Rand
	mirrored bool  // whether it is this image's turn to be flipped
	size     point // in pixels

	corners                          quad // where the frame's corners lie in the source, in pixels from its centre
	brightness, contrast, saturation float64
	hole                             [2]point // a box in the frame
}

// draw starts from no change and applies the list.
func (c *change) draw(list []Augmentation) {
	c.corners, c.hole = frame(c.size), [2]point{}
	c.brightness, c.contrast, c.saturation = 1, 1, 1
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
func (c *change) reach(a Augmentation) point {
	if a.pixels {
		return point{a.amount, a.amount}
	}
	return point{a.amount * c.size.x, a.amount * c.size.y}
}

func (c *change) flip(Augmentation) {
	if c.mirrored {
		c.corners.stretch(point{-1, 1}, point{})
	}
}

func (c *change) flipVertical(Augmentation) {
	if c.random.IntN(2) == 1 {
		c.corners.stretch(point{1, -1}, point{})
	}
}

func (c *change) warp(a Augmentation) {
	reach := c.reach(a)
	c.corners = frame(c.size)
	for i := range c.corners {
		c.corners[i].x += c.within(min(reach.x, maxWarp*c.size.x))
		c.corners[i].y += c.within(min(reach.y, maxWarp*c.size.y))
	}
}

func (c *change) shift(a Augmentation) {
	whole := func(reach, side float64) float64 {
		most := int(math.Round(min(reach, side/2)))
		return float64(c.random.IntN(2*most+1) - most)
	}
	reach := c.reach(a)
	c.corners.stretch(point{1, 1}, point{whole(reach.x, c.size.x), whole(reach.y, c.size.y)})
}

func (c *change) rotate(a Augmentation) {
	sin, cos := math.Sincos(c.within(a.amount) * math.Pi / 180)
	for i, p := range c.corners {
		c.corners[i] = point{p.x*cos - p.y*sin, p.x*sin + p.y*cos}
	}
}

func (c *change) crop(a Augmentation) {
	area := 1 - c.random.Float64()*(1-a.amount)
	aspect := math.Exp(c.within(min(math.Log(4.0/3), -math.Log(area))))
	scale := point{math.Sqrt(area * aspect), math.Sqrt(area / aspect)}
	c.corners.stretch(scale, point{c.within(1-scale.x) * c.size.x / 2, c.within(1-scale.y) * c.size.y / 2})
}

func (c *change) jitter(a Augmentation) {
	c.brightness, c.contrast, c.saturation = 1+c.within(a.amount), 1+c.within(a.amount), 1+c.within(a.amount)
}

func (c *change) cutout(a Augmentation) {
	box, centre := c.reach(a), point{c.random.Float64() * c.size.x, c.random.Float64() * c.size.y}
	c.hole[0] = point{max(centre.x-box.x/2, 0), max(centre.y-box.y/2, 0)}
	c.hole[1] = point{min(centre.x+box.x/2, c.size.x), min(centre.y+box.y/2, c.size.y)}
}

// recolour changes the brightness, contrast and saturation of grey or RGB bytes in place.
func (c *change) recolour(pixels []uint8, channels int) {
	const one = 1 << 12
	mean := float64(sum(pixels)) / float64(len(pixels))
	gain := c.brightness * c.contrast
	offset := int(c.brightness*(1-c.contrast)*mean*one) + one/2
	if channels == 1 {
		own := int(gain * one)
		for i, level := range pixels {
			pixels[i] = clampByte((int(level)*own + offset) >> 12)
		}
		return
	}
	own, shared := int(gain*c.saturation*one), int(gain*(1-c.saturation)*one)
	for p := pixels; len(p) >= 3; p = p[3:] {
		base := luma(p[0], p[1], p[2])*shared + offset
		p[0] = clampByte((int(p[0])*own + base) >> 12)
		p[1] = clampByte((int(p[1])*own + base) >> 12)
		p[2] = clampByte((int(p[2])*own + base) >> 12)
	}
}

// cut clears the hole in an image's tensor.
func (c *change) cut(tensor []float32, width, channels int) {
	left, right := int(math.Round(c.hole[0].x)), int(math.Round(c.hole[1].x))
	for y := int(math.Round(c.hole[0].y)); y < int(math.Round(c.hole[1].y)); y++ {
		clear(tensor[(y*width+left)*channels : (y*width+right)*channels])
	}
}
