// Package ints is the arithmetic of cutting work into parts.
package ints

// CeilDiv is a/b, rounded up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// RoundUp is the least multiple that is not below a.
func RoundUp(a, multiple int) int { return CeilDiv(a, multiple) * multiple }

// Share is the i-th of n nearly equal runs that make up total.
func Share(total, n, i int) (first, end int) { return CeilDiv(total*i, n), CeilDiv(total*(i+1), n) }
