package toolset

const reserveSteps = 1 << 20

func (c *comparison) schemas(p pair, _ bool) []finding {
	var findings []finding
	leaves(p, func(p pair) {
		v := either(p.after, p.before)
		f := judgeValue(p, label(v))
		if v.name != "description" && v.name != "title" {
			f.reason = schemaUnproven
		}
		if v.name == "required" && len(without(p.after.items(), p.before.items())) > 0 {
			f.reason = parameterRequired
		}
		findings = append(findings, f)
	})
	return findings
}
