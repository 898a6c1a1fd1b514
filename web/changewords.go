package web

import (
	"html/template"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// wordRun is a stretch of two texts: the same in both, or replaced.
type wordRun struct {
	before, after string
	same          bool
}

// splitWords cuts text into words, runs of spaces, and single other characters.
// Scripts that are written without spaces are cut at each character.
func splitWords(text string) (words []string) {
	const single, letters, spaces = 0, 1, 2
	start, last := 0, single
	for i, r := range text {
		class := single
		switch {
		case unicode.IsSpace(r):
			class = spaces
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
		case r == '_' || r >= tagBase || unicode.In(r, unicode.L, unicode.N, unicode.M):
			class = letters
		}
		if i > 0 && (class == single || class != last) {
			words, start = append(words, text[start:i]), i
		}
		last = class
	}
	if text != "" {
		words = append(words, text[start:])
	}
	return words
}

// compareWords returns runs whose sides, joined, are the two texts. Edits that
// only a space divides are one run.
func compareWords(before, after string) (runs []wordRun) {
	a, b := splitWords(before), splitWords(after)
	done := 0
	for _, d := range lcs.DiffLines(a, b) {
		kept := strings.Join(a[done:d.Start], "")
		edit := wordRun{before: strings.Join(a[d.Start:d.End], ""), after: strings.Join(b[d.ReplStart:d.ReplEnd], "")}
		switch done = d.End; {
		case len(runs) > 0 && (kept == " " || kept == ""):
			last := &runs[len(runs)-1]
			last.before, last.after = last.before+kept+edit.before, last.after+kept+edit.after
		case kept == "":
			runs = append(runs, edit)
		default:
			runs = append(runs, wordRun{kept, kept, true}, edit)
		}
	}
	if kept := strings.Join(a[done:], ""); kept != "" {
		runs = append(runs, wordRun{kept, kept, true})
	}
	return runs
}

// markWords returns both texts with what differs in del and ins elements. Long
// stretches that are the same are abridged, so an edit is never lost among them.
func (b *textBudget) markWords(before, after string) (was, is template.HTML) {
	const context = 450
	for _, run := range compareWords(before, after) {
		if run.same {
			kept := b.show(run.before, context)
			was, is, b.spent = was+kept, is+kept, b.spent+len(kept)
			continue
		}
		if run.before != "" {
			was += "<del>" + b.show(run.before, longText) + "</del>"
		}
		if run.after != "" {
			is += "<ins>" + b.show(run.after, longText) + "</ins>"
		}
	}
	return was, is
}
