// Package nearcopy finds pictures that are nearly the same, so that a split can keep them on one side.
//
// A [Fingerprint] is a perceptual hash that survives resizing, mirroring and saving again; an [Index]
// searches many of them. A [Thumbnail] tells frames of one scene. A [UnionFind] gathers the matches into groups.
package nearcopy
