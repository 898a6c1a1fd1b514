package toolset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// perRequest names the parameters whose default may be an id drawn anew at each start.
var perRequest = []string{"request", "idempot", "nonce", "trace", "correlation", "session", "uuid"}

// defaults judges the default of a parameter that had the shape old.
func (w *schemaComparer) defaults(p pair, old *shape, name string) finding {
	what, lone := "the default of "+w.subject(name), either(p.before, p.after)
	own := name[strings.LastIndexByte(name, '.')+1:]
	switch {
	case (p.before == nil || p.after == nil) && (lone.blank() || lone.is("false")): // what leaving a parameter out means anyway
		return found(defaultSpelled, p.before, p.after, what+", "+brief(lone, valueWidth)+", "+verb(p))
	case p.before == nil && p.after.is("true") && !wasRequired(old) && !w.saidToBeOn(old, own):
		return found(defaultChanged, nil, p.after, w.subject(name)+" is now true when it is left out")
	case p.before == nil:
		return found(defaultStated, nil, p.after, what+" is now stated: "+brief(p.after, valueWidth))
	case p.after == nil:
		return found(defaultRemoved, p.before, nil, what+", "+brief(p.before, valueWidth)+", was removed")
	case equalityKey(p.before) == equalityKey(p.after):
		return found(respelled, p.before, p.after, what+" is written another way")
	case !orderedName.MatchString(own) && everyLeaf(p, reorderedSet):
		return found(defaultReordered, p.before, p.after, what+" has the same members in another order")
	}
	lower := strings.ToLower(name)
	drawn := slices.ContainsFunc(perRequest, func(word string) bool { return strings.Contains(lower, word) })
	moved := func(p pair) bool { return onlyVolatile(p) && (drawn || differOnlyInDate(p)) }
	if !isVersion(name) && !strings.Contains(lower, "model") && everyLeaf(p, moved) || calendarTurned(p, own) {
		return found(volatileValue, p.before, p.after, "a date, time or id in "+what+" changed")
	}
	return found(defaultChanged, p.before, p.after, what+" changed from "+brief(p.before, valueWidth)+" to "+brief(p.after, valueWidth))
}

// everyLeaf is true if each smallest part in which two values differ passes a test.
func everyLeaf(p pair, test func(pair) bool) bool {
	all := true
	leaves(p, func(p pair) { all = all && p.before != nil && p.after != nil && test(p) })
	return all
}

// differOnlyInDate is true of defaults that differ only in a date, as one that
// is computed from the clock does. A time of day alone is a setting.
func differOnlyInDate(p pair) bool {
	return years.MatchString(p.after.text()) && withoutTimestamps(p.before.text()) == withoutTimestamps(p.after.text())
}

// calendarTurned is true if a parameter named month or year went on to the next one.
func calendarTurned(p pair, name string) bool {
	name = strings.TrimPrefix(bareName(name), "current")
	if name != "month" && name != "year" {
		return false
	}
	count := func(v *value) int {
		word := strings.Trim(v.raw, `"`)
		for _, layout := range []string{"January", "Jan"} {
			if t, err := time.Parse(layout, word); err == nil {
				return int(t.Month())
			}
		}
		n, _ := strconv.Atoi(word)
		return n
	}
	was, is := count(p.before), count(p.after)
	if name == "month" && was%100 == 12 { // 12 to 1, or 202612 to 202701
		return is == 1 && was == 12 || is == was+89
	}
	return was > 0 && is == was+1
}

// orderedName matches the parameters whose members' order is their meaning.
var orderedName = regexp.MustCompile(`(?i)sort|order_?by|order(?:ing)?$|priority$|preced|fallback|^(?:args|argv|command|cmd)$`)

// reorderedSet is true of two arrays, or two delimited strings, that may be one
// set in two orders. A pair of numbers, or fractions, is a point or a size.
func reorderedSet(p pair) bool {
	members := func(v *value) (words []string) {
		if v.kind() == text {
			return strings.FieldsFunc(v.text(), func(r rune) bool { return strings.ContainsRune(",;| \t\n", r) })
		}
		for _, item := range v.items() {
			words = append(words, strings.Trim(item.raw, `"`))
		}
		return words
	}
	was, is := members(p.before), members(p.after)
	if p.before.kind() != p.after.kind() || len(was) < 2 || slices.Equal(was, is) {
		return false
	}
	numeric := !slices.ContainsFunc(was, func(word string) bool { _, err := strconv.ParseFloat(word, 64); return err != nil })
	if numeric && (len(was) == 2 || strings.Contains(strings.Join(was, ""), ".")) {
		return false
	}
	slices.Sort(was)
	slices.Sort(is)
	return (reordered(p) || slices.Equal(was, is)) && len(slices.Compact(was)) == len(is)
}

// wasRequired is true of a parameter that every call gave, so that no default applied.
func wasRequired(s *shape) bool {
	at := s.at()
	if at == nil || at == s.reader.root || at.parent.name != "properties" {
		return false
	}
	required := at.parent.parent.get("required")
	return s.reader.spend(required.size()/32) && slices.ContainsFunc(required.items(), func(v *value) bool { return v.text() == at.name })
}

var (
	namesDefault = regexp.MustCompile(`(?i)default|(?:if|when) (?:omitted|unset|absent|not (?:set|given|provided|specified))|` +
		`默认|預設|デフォルト|기본|défaut|standard(?:mäßig|wert)|defecto|predetermina|padrão|умолчанию`)
	saysOn     = regexp.MustCompile(`(?i)\b(?:true|on|yes|enabled|included)\b|开启|启用`)
	saysOff    = regexp.MustCompile(`(?i)\b(?:false|off|no|not|disabled|excluded|omitted|hidden|skipped)\b|关闭|不`)
	negated    = regexp.MustCompile(`(?i)\bnot (?:on|enabled|included)\b`)
	clauseEnds = regexp.MustCompile(`[.;\n。；]`)
)

// saidToBeOn is true if a parameter's old description, or a line about it in the
// tool's, already gave true as its default.
func (w *schemaComparer) saidToBeOn(old *shape, name string) bool {
	own, tool := old.note("description"), old.reader.root
	if tool != nil {
		tool = tool.parent.get("description")
	}
	if !w.spend(own.size()/8 + tool.size()/32) {
		return false
	}
	clauses := clauseEnds.Split(own.text(), -1)
	for line := range strings.Lines(tool.text()) {
		if _, rest, named := strings.Cut(line, name); named && w.spend(len(rest)/8) {
			clauses = append(clauses, clauseEnds.Split(rest, 3)...)
		}
	}
	return slices.ContainsFunc(clauses, givesTrueAsDefault)
}

// besideWidth is the most bytes between "default" and its value, as in "default value is true".
const besideWidth = 16

// givesTrueAsDefault goes by the value that stands nearest to the word "default".
func givesTrueAsDefault(clause string) bool {
	word := namesDefault.FindStringIndex(clause)
	if word == nil || negated.MatchString(clause) {
		return false
	}
	distance := func(value *regexp.Regexp) int {
		least := len(clause)
		for _, at := range value.FindAllStringIndex(clause, 20) {
			if at[1] <= word[0] && !strings.Contains(clause[at[1]:word[0]], ",") {
				least = min(least, word[0]-at[1])
			} else if at[0] >= word[1] {
				least = min(least, at[0]-word[1])
			}
		}
		return least
	}
	on, off := distance(saysOn), distance(saysOff)
	return on < min(off, besideWidth) || off == len(clause) && strings.Contains(strings.ToLower(clause), "by default")
}
