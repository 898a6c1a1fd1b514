package toolset

// View is a tool as a person reads it. Its strings are valid UTF-8, and
// otherwise as the server wrote them: escape them for where they are shown.
type View struct {
	Title       string
	Description string
	Parameters  []Parameter // in served order, each followed by those inside it
	Outputs     []Parameter // the members of the output schema, likewise
	Truncated   bool        // the schemas hold more than the rows show
}

// Parameter is one row of a [View].
type Parameter struct {
	Name        string   // dotted, with [] for an array's items: files[].path
	Type        string   // in words: "array of string or null"
	Required    bool     // whenever the object that holds it is given
	Default     string   // as JSON; empty if there is none
	Enum        []string // as JSON; nil if any value will do
	Description string
}

// Tokens estimates what the tool's definition costs in a model's context: a
// token for four ASCII characters of its JSON without spacing, and one for
// each other character. Tokenizers differ, so it is a guide to size only.
func (t Tool) Tokens() int {
	quarters := 0
	count := func(s string) {
		for _, r := range s {
			if quarters++; r > 0x7F {
				quarters += 3
			}
		}
	}
	t.tree().walk(func(v *value) {
		if v.parent.kind() == object {
			count(v.name)
			quarters += len(`"":`)
		}
		switch {
		case v.kind() == text:
			count(v.text())
			quarters += len(`""`)
		case v.kind() < text || v.unbuilt:
			count(v.raw)
		default:
			quarters += len("{}") + max(len(v.children)-1, 0)
		}
	})
	return (quarters + 3) / 4
}

// Tokens returns the sum of its tools' [Tool.Tokens].
func (l *List) Tokens() int {
	sum := 0
	for _, tool := range l.tools() {
		sum += tool.Tokens()
	}
	return sum
}

// View returns the tool's texts and parameters. It follows nested objects,
// arrays, alternatives and local references.
func (t Tool) View() View {
	tool := t.tree()
	view := View{Title: readable(tool.get("title").text()), Description: readable(tool.get("description").text())}
	if view.Title == "" {
		view.Title = readable(tool.get("annotations").get("title").text())
	}
	view.Parameters = view.rows(tool.get("inputSchema"))
	view.Outputs = view.rows(tool.get("outputSchema"))
	return view
}
