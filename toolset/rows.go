package toolset

func (v *View) rows(schema *value) []Parameter {
	var rows []Parameter
	for _, p := range schema.get("properties").members() {
		rows = append(rows, Parameter{Name: readable(p.name), Type: readable(p.get("type").text()), Description: readable(p.get("description").text())})
	}
	return rows
}
