package nearcopy

import (
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestGroupsComeInTheOrderOfTheirFirstMembers(t *testing.T) {
	groups := NewUnionFind(6)
	groups.Join(5, 3)
	groups.JoinNamed([]string{"", "a", "", "a", "b", ""})
	expect.Equal(t, "groups", groups.Groups(), [][]int{{0}, {1, 3, 5}, {2}, {4}})
	expect.Equal(t, "of two or more", groups.Shared(), [][]int{{1, 3, 5}})
}
