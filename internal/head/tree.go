package head

import (
	"context"
	"math"
	"slices"
)

const (
	treeBins   = 32 // A feature is split only between these quantiles.
	treeDepth  = 24
	treeLeaves = 8192 // at most
)

// Tree is a decision tree, laid out as a tree layer stores it.
type Tree struct {
	Splits [][4]float32 // feature, threshold, and the places of the lower and the higher side
	Leaves []float32    // [leaves, classes], the logarithms of the classes' shares
}

// grower grows a tree by CART's rule: each split is the one that leaves the least Gini impurity.
type grower struct {
	Tree
	labels             []int
	classes, leastLeaf int
	thresholds         [][]float32 // [feature][bin], the highest value in each bin but the last
	bins               [][]uint8   // [feature][image]
	sorted             []int       // scratch: a node's labels, in the order of one feature
}

// GrowTree fits a tree to the rows.
func GrowTree(ctx context.Context, m Matrix, labels []int, classes int) (Tree, error) {
	count := len(labels)
	g := &grower{labels: labels, classes: classes, leastLeaf: max(2, (count+treeLeaves-1)/treeLeaves), sorted: make([]int, count)}
	for k := range m.Width {
		g.addFeature(m, k)
	}
	images := make([]int, count)
	for i := range images {
		images[i] = i
	}
	if g.grow(ctx, images, 0); len(g.Splits) == 0 {
		g.Splits = make([][4]float32, 1) // Both ways lead to the only leaf.
	}
	return g.Tree, ctx.Err()
}

// addFeature sorts one feature's values into bins. A threshold lies halfway between two values, so
// that rounding in the backbone seldom changes an answer.
func (g *grower) addFeature(m Matrix, k int) {
	const sampled = 2048
	var sample, thresholds []float32
	for i := 0; i < len(g.labels); i += len(g.labels)/sampled + 1 {
		sample = append(sample, m.Row(i)[k])
	}
	slices.Sort(sample)
	for bin := 1; bin < treeBins; bin++ {
		value := sample[bin*len(sample)/treeBins]
		if above, _ := slices.BinarySearch(sample, math.Nextafter32(value, math.MaxFloat32)); above < len(sample) {
			thresholds = append(thresholds, value/2+sample[above]/2)
		}
	}
	thresholds = slices.Compact(thresholds)
	bins := make([]uint8, len(g.labels))
	for i := range bins {
		bin, _ := slices.BinarySearch(thresholds, m.Row(i)[k])
		bins[i] = uint8(bin)
	}
	g.thresholds, g.bins = append(g.thresholds, thresholds), append(g.bins, bins)
}

// grow adds the subtree for some images, and returns its place.
func (g *grower) grow(ctx context.Context, images []int, depth int) float32 {
	counts := make([]int, g.classes)
	for _, image := range images {
		counts[g.labels[image]]++
	}
	if depth == treeDepth || slices.Max(counts) == len(images) || ctx.Err() != nil {
		return g.addLeaf(counts, len(images))
	}
	feature, bin := g.bestSplit(images, counts)
	if feature < 0 {
		return g.addLeaf(counts, len(images))
	}
	low := 0
	for i, image := range images {
		if int(g.bins[feature][image]) <= bin {
			images[low], images[i] = image, images[low]
			low++
		}
	}
	place := len(g.Splits)
	g.Splits = append(g.Splits, [4]float32{})
	below, above := g.grow(ctx, images[:low], depth+1), g.grow(ctx, images[low:], depth+1)
	g.Splits[place] = [4]float32{float32(feature), g.thresholds[feature][bin], below, above}
	return float32(place)
}

// addLeaf spreads one more image over the classes, so that a small leaf is less sure.
func (g *grower) addLeaf(counts []int, total int) float32 {
	place := -len(g.Leaves) / g.classes
	for _, count := range counts {
		g.Leaves = append(g.Leaves, float32(math.Log((float64(count)+1/float64(g.classes))/float64(total+1))))
	}
	return float32(place)
}

// bestSplit returns the feature and the last bin of the lower side, or -1 if no split helps. The
// purest split has the greatest sum, over its sides, of the squared counts over the side's size.
func (g *grower) bestSplit(images, counts []int) (feature, bin int) {
	allSquares := 0
	for _, count := range counts {
		allSquares += count * count
	}
	feature, best, low := -1, float64(allSquares)/float64(len(images))+1e-9, make([]int, g.classes)
	for k, bins := range g.bins {
		ends := g.sortBy(bins, images)
		clear(low)
		moved, lowSquares, highSquares := 0, 0, allSquares
		for b, end := range ends[:len(g.thresholds[k])] {
			for _, label := range g.sorted[moved:end] {
				lowSquares += 2*low[label] + 1
				highSquares -= 2*(counts[label]-low[label]) - 1
				low[label]++
			}
			if moved = end; min(moved, len(images)-moved) < g.leastLeaf {
				continue
			}
			if purity := float64(lowSquares)/float64(moved) + float64(highSquares)/float64(len(images)-moved); purity > best {
				feature, bin, best = k, b, purity
			}
		}
	}
	return feature, bin
}

// sortBy puts the images' labels in g.sorted, bin after bin, and returns where each bin ends.
func (g *grower) sortBy(bins []uint8, images []int) (ends [treeBins + 1]int) {
	for _, image := range images {
		ends[bins[image]+1]++
	}
	for b := range treeBins {
		ends[b+1] += ends[b]
	}
	for _, image := range images {
		g.sorted[ends[bins[image]]] = g.labels[image]
		ends[bins[image]]++
	}
	return ends
}
