// Package e2e holds the tests that run the built binary: on real input, in
// several processes at once, and through faults.
package e2e
