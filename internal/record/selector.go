package record

import (
	"slices"
	"strings"
)

// Selector picks servers. Each element is a name, or a pattern in which * stands
// for any run of characters, such as "com.example/*".
//
// Letter case matters only where it must: a name picks the server of exactly
// that name, else the only one that differs from it in case.
type Selector []string

// IsPattern reports whether an element of a Selector is a pattern.
func IsPattern(element string) bool { return strings.Contains(element, "*") }

// Selection is what a Selector picked.
type Selection struct {
	// Names are in byte order, once each.
	Names []string
	// Unknown are the elements, other than patterns, that picked nothing.
	Unknown []string
	// Warnings has a sentence for each element that picked nothing.
	Warnings []string
}

// NewSelector returns a Selector of values as people type them: without the
// blanks round each, and without empty or repeated ones.
func NewSelector(values ...string) (s Selector) {
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" && !slices.Contains(s, value) {
			s = append(s, value)
		}
	}
	return s
}
