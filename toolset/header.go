package toolset

import (
	"regexp"
	"slices"
	"strings"
)

// headerKeyword makes a client repeat a parameter in the header Mcp-Param-NAME.
// A call without that header fails.
const headerKeyword = "x-mcp-header"

// judgeHeader classifies a parameter's header that came or changed.
func judgeHeader(p pair, subject string) finding {
	if p.before.kind() == text && strings.EqualFold(p.before.text(), p.after.text()) {
		return found(respelled, p.before, p.after, "the header of "+subject+" is written another way")
	}
	return found(headerRequired, p.before, p.after, subject+" must now also be sent as the header "+brief(p.after, valueWidth))
}

// newlyInvalidHeader finds a change that makes clients drop the whole tool.
func newlyInvalidHeader(schemas pair) []finding {
	faults := headerFaults(schemas.after)
	if len(faults) == 0 || len(headerFaults(schemas.before)) > 0 {
		return nil
	}
	return []finding{found(headerInvalid, nil, faults[0].at, "clients must now drop it, as an "+headerKeyword+" "+faults[0].why)}
}

// headerFault is an invalid header. why follows the keyword in a sentence.
type headerFault struct {
	at  *value
	why string
}

var headerToken = regexp.MustCompile("^[!#$%&'*+.^_`|~0-9A-Za-z-]+$")

// headerFaults holds an input schema's headers against MCP 2026-07-28.
func headerFaults(schema *value) []headerFault {
	var faults []headerFault
	taken := map[string]bool{}
	eachMember(schema, func(v *value) {
		if v.name != headerKeyword {
			return
		}
		name, why := strings.ToLower(v.text()), ""
		types, _ := typesOf(v.parent.get("type"))
		switch {
		case !headerToken.MatchString(v.text()):
			why = "is " + brief(v, valueWidth) + ", which is not a header's name"
		case taken[name]:
			why = "repeats the name " + brief(v, valueWidth)
		case !reachedByProperties(v.parent, schema):
			why = `is not on a parameter that is reached through "properties" alone`
		case !slices.Contains([]class{texts, integers, booleans}, types&^nulls):
			why = "is on a parameter whose type is not string, integer or boolean"
		}
		if taken[name] = true; why != "" {
			faults = append(faults, headerFault{v, why})
		}
	})
	return faults
}

func reachedByProperties(schema, root *value) bool {
	for schema != root && schema.parent != root && schema.parent.name == "properties" {
		if schema = schema.parent.parent; schema == root {
			return true
		}
	}
	return false
}
