// Package archtest has no code. Its tests hold the module to the layout that docs/code.md describes.
package archtest
