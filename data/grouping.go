package data

import (
	"slices"
)

// grouping is a union-find forest over images, in which each group's root is its first member.
type grouping []int

func newGrouping(size int) grouping {
	parents := make(grouping, size)
	for i := range parents {
		parents[i] = i
	}
	return parents
}

func (g grouping) find(i int) int {
	for g[i] != i {
		g[i] = g[g[i]]
		i = g[i]
	}
	return i
}

func (g grouping) join(members ...int) {
	for _, member := range members {
		a, b := g.find(members[0]), g.find(member)
		g[max(a, b)] = min(a, b)
	}
}

func (g grouping) list() [][]int {
	byRoot := make([][]int, len(g))
	for i := range g {
		root := g.find(i)
		byRoot[root] = append(byRoot[root], i)
	}
	return slices.DeleteFunc(byRoot, func(members []int) bool { return members == nil })
}

// several lists the groups of two or more.
func (g grouping) several() [][]int {
	return slices.DeleteFunc(g.list(), func(members []int) bool { return len(members) < 2 })
}

// joinNamed joins the images that have the same name, other than "".
func (g grouping) joinNamed(names []string) {
	firstOf := map[string]int{}
	for i, name := range names {
		if first, seen := firstOf[name]; seen {
			g.join(first, i)
		} else if name != "" {
			firstOf[name] = i
		}
	}
}
