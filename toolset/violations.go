package toolset

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Violation is one way in which a tool departs from the MCP specification of 2026-07-28.
type Violation struct {
	Tool string `json:"tool"`
	Path string `json:"path"` // a JSON pointer into the tool
	// Level is "must" if a client may refuse the tool for it, and otherwise "should".
	Level   string `json:"level"`
	Message string `json:"message"` // one printable line
}

// maxViolations bounds the violations of one tool.
const maxViolations = 20

// Violations returns what breaks the specification, in served order, and at
// most 20 for a tool. It checks the form of each member and of each schema
// keyword that it knows, and is no full JSON Schema validator. It is never nil.
func (l *List) Violations() []Violation {
	all, named := []Violation{}, map[string]bool{}
	for _, tool := range l.tools() {
		c, root := toolChecker{name: tool.Name}, tool.tree()
		if named[tool.Name] && tool.Name != "" {
			c.report("should", root.get("name"), "another tool has the same name")
		}
		named[tool.Name] = true
		c.tool(root)
		all = append(all, c.violations...)
	}
	return all
}

// toolChecker collects the violations of one tool.
type toolChecker struct {
	name       string
	violations []Violation
}

func (c *toolChecker) report(level string, at *value, message string) {
	if len(c.violations) < maxViolations {
		c.violations = append(c.violations, Violation{Tool: c.name, Path: at.pointer(), Level: level, Message: message})
	}
}

var kindWords = map[kind]string{boolean: "true or false", text: "a string", array: "an array", object: "an object"}

// expect reports a member that is there, and of another kind.
func (c *toolChecker) expect(member *value, want kind) {
	if member != nil && member.kind() != want {
		c.report("must", member, clip(member.name, nameWidth)+" is "+brief(member, valueWidth)+", not "+kindWords[want])
	}
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

func (c *toolChecker) tool(tool *value) {
	if tool.kind() != object {
		c.report("must", tool, "the entry is "+brief(tool, valueWidth)+", not an object")
		return
	}
	for _, required := range []string{"name", "inputSchema"} {
		if tool.get(required) == nil {
			c.report("must", tool, "it has no "+required)
		}
	}
	if name := tool.get("name"); name.kind() == text && !toolName.MatchString(name.text()) {
		c.report("should", name, `a name is 1 to 128 ASCII letters, digits, "_", "-" and "."`)
	}
	for _, name := range []string{"name", "title", "description"} {
		c.expect(tool.get(name), text)
	}
	for _, name := range []string{"inputSchema", "outputSchema", "annotations", "_meta"} {
		c.expect(tool.get(name), object)
	}
	for _, name := range slices.Sorted(maps.Keys(hintDefaults)) {
		c.expect(tool.get("annotations").get(name), boolean)
	}
	c.expect(tool.get("icons"), array)
	for _, icon := range tool.get("icons").items() {
		if icon.get("src").kind() != text {
			c.report("must", icon, "an icon has no src")
		}
	}
	input := tool.get("inputSchema")
	if input.kind() == object && input.get("type").text() != "object" {
		c.report("must", either(input.get("type"), input), `the type of inputSchema is not "object"`)
	}
	for _, fault := range headerFaults(input) {
		c.report("must", fault.at, headerKeyword+" "+fault.why+", so clients drop the tool")
	}
	c.schema(input)
	c.schema(tool.get("outputSchema"))
}

func (c *toolChecker) schema(schema *value) {
	r := reader{root: schema}
	eachMember(schema, func(member *value) {
		if len(c.violations) == maxViolations {
			return
		}
		switch pointer := member.text() == "#" || strings.HasPrefix(member.text(), "#/"); {
		case member.name == "type" && !wellFormed(member):
			c.report("must", member, brief(member, valueWidth)+" is an unknown type; JSON Schema has string, number, integer, boolean, array, object and null")
		case !wellFormed(member) && !member.unbuilt && (member.kind() != number || exact(member) != nil):
			c.report("must", member, member.name+" cannot be "+brief(member, valueWidth)+" in JSON Schema")
		case member.name == "$ref" && pointer && r.resolve(member) == nil:
			c.report("must", member, "the reference "+brief(member, nameWidth)+" leads nowhere")
		case member.name == "$ref", member.name == "pattern", member.name == "format", member.name == "description", member.name == "title":
			c.expect(member, text)
		}
		for _, sub := range subschemas(member) {
			if sub.kind() != object && sub.kind() != boolean && member.name != "dependencies" && wellFormed(member) {
				c.report("must", sub, brief(sub, valueWidth)+" is not a schema")
			}
		}
	})
}
