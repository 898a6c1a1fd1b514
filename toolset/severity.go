package toolset

import (
	"fmt"
	"slices"
	"strings"
)

// Classifier is the version of the rules that give severities and flags.
const Classifier = 2

// Severity is how much a change matters to a caller.
type Severity string

// The severities, lowest first.
const (
	None     Severity = "none"     // nothing changed
	Noise    Severity = "noise"    // the same thing, written another way or at another time
	Info     Severity = "info"     // a fact about a server that breaks no caller; no comparison gives it
	Wording  Severity = "wording"  // only descriptions, titles, annotations or other extras
	Additive Severity = "additive" // something new, or a constraint loosened
	Breaking Severity = "breaking" // a call that worked may now fail or act differently
)

var ascending = []Severity{None, Noise, Info, Wording, Additive, Breaking}

// Severities returns the severities that a change can have, highest first.
// [None] is not among them.
func Severities() []Severity { return []Severity{Breaking, Additive, Wording, Info, Noise} }

// AtLeast reports whether s is as high as other, or higher.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

func (s Severity) rank() int { return slices.Index(ascending, s) }

// ParseSeverity reads a severity's name, "none" included, in any letter case.
func ParseSeverity(name string) (Severity, error) {
	s := Severity(strings.ToLower(strings.TrimSpace(name)))
	if s.rank() < 0 {
		return "", fmt.Errorf("%.40q is not a severity; use breaking, additive, wording, info or noise", name)
	}
	return s, nil
}

// Flag marks a change that a person should read, whatever its severity.
type Flag string

// The flags. Those from host-moved on concern an endpoint, so no comparison gives them.
const (
	FlagNewURL             Flag = "new-url"             // somewhere new that data could go
	FlagAgentInstruction   Flag = "agent-instruction"   // text that tries to take over the model that reads it
	FlagHiddenText         Flag = "hidden-text"         // text that a model reads and a person does not see
	FlagSecretRequest      Flag = "secret-request"      // text that asks for credentials or the conversation
	FlagAnnotationWeakened Flag = "annotation-weakened" // a safety hint promises less
	FlagHostMoved          Flag = "host-moved"          // the endpoint is on another host
	FlagUnwatched          Flag = "unwatched"           // the endpoint was read before and now cannot be
	FlagTakenDown          Flag = "taken-down"          // the registry deleted the server, or the version that was held
	FlagCardDisagrees      Flag = "card-disagrees"      // the card names other tools than are served; never on a change
)

// Flags returns every flag, in the order in which a [Diff] lists them.
func Flags() []Flag {
	return []Flag{
		FlagNewURL, FlagAgentInstruction, FlagHiddenText, FlagSecretRequest,
		FlagAnnotationWeakened, FlagHostMoved, FlagUnwatched, FlagTakenDown, FlagCardDisagrees,
	}
}

// union returns the flags of both lists, once each and in order; never nil.
func union(a, b []Flag) []Flag {
	if len(a)+len(b) == 0 {
		return []Flag{}
	}
	return slices.DeleteFunc(Flags(), func(f Flag) bool { return !slices.Contains(a, f) && !slices.Contains(b, f) })
}
