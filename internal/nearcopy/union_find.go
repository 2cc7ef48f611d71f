package nearcopy

import "slices"

// UnionFind is a disjoint-set forest over images, in which each group's root is its first member.
type UnionFind []int

// NewUnionFind starts with each image in a group of its own.
func NewUnionFind(size int) UnionFind {
	parents := make(UnionFind, size)
	for i := range parents {
		parents[i] = i
	}
	return parents
}

func (u UnionFind) find(i int) int {
	for u[i] != i {
		u[i] = u[u[i]]
		i = u[i]
	}
	return i
}

// Join puts images, and their groups, in one group.
func (u UnionFind) Join(members ...int) {
	for _, member := range members {
		a, b := u.find(members[0]), u.find(member)
		u[max(a, b)] = min(a, b)
	}
}

// Groups gives all groups, in the order of their first members.
func (u UnionFind) Groups() [][]int {
	byRoot := make([][]int, len(u))
	for i := range u {
		root := u.find(i)
		byRoot[root] = append(byRoot[root], i)
	}
	return slices.DeleteFunc(byRoot, func(members []int) bool { return members == nil })
}

// Shared lists the groups of two or more.
func (u UnionFind) Shared() [][]int {
	return slices.DeleteFunc(u.Groups(), func(members []int) bool { return len(members) < 2 })
}

// JoinNamed joins the images that have the same name, other than "".
func (u UnionFind) JoinNamed(names []string) {
	firstOf := map[string]int{}
	for i, name := range names {
		if first, seen := firstOf[name]; seen {
			u.Join(first, i)
		} else if name != "" {
			firstOf[name] = i
		}
	}
}
