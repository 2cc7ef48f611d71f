// Package expect has the checks that the tests of images and data sets share.
package expect

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

// NoError stops the test at an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares deeply.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Mentions wants each of the words in the message's text.
func Mentions(t testing.TB, message any, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(message), word) {
			t.Errorf("%q is not in: %v", word, message)
		}
	}
}

// Env gives an environment variable, and skips the test if it is not set.
func Env(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Skipf("%s is not set", name)
	}
	return os.Getenv(name)
}

// Differences returns the mean and the largest difference.
func Differences[T uint8 | float32](a, b []T) (mean, largest float64) {
	for i := range a {
		difference := float64(max(a[i], b[i]) - min(a[i], b[i]))
		mean, largest = mean+difference/float64(len(a)), max(largest, difference)
	}
	return mean, largest
}

// Within wants no two values further apart than tolerance.
func Within[T uint8 | float32](t testing.TB, what string, got, want []T, tolerance float64) {
	t.Helper()
	if _, largest := Differences(got, want); len(got) != len(want) || largest > tolerance {
		t.Errorf("%s: differs by %.4g, more than %g", what, largest, tolerance)
	}
}
