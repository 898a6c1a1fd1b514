package toolset

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Runs of spacing this long push what follows out of a dialog's view.
const (
	blankLines   = 8
	blankColumns = 80
)

const tagBlock = 0xE0000 // the tag characters mirror ASCII from here

func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7F || r < ' ' && r != '\n' && r != '\r' && r != '\t'
	}
	return r == '\u2800' || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// visible returns s without the characters that a reader does not see.
func visible(s string) string {
	return strings.Map(func(r rune) rune {
		if invisible(r) {
			return -1
		}
		return r
	}, s)
}

// hiddenText finds what a model reads in s and a person would not. It returns
// the text of what it can decode, too.
func hiddenText(s string) (marks []mark, revealed string) {
	var decoded strings.Builder
	hide := func(what string) { marks = append(marks, mark{FlagHiddenText, what}) }
	var previous rune
	for rest := s; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if invisible(r) {
			size = len(rest) - len(strings.TrimLeftFunc(rest, invisible))
			if !isOrdinaryInvisible(previous, rest[:size]) {
				hide(rest[:size])
			}
			for _, tag := range rest[:size] {
				if tag >= tagBlock+' ' && tag < tagBlock+0x7F {
					decoded.WriteRune(tag - tagBlock)
				}
			}
		} else if unicode.IsSpace(r) {
			size = len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsSpace))
			gap := rest[:size]
			lines := strings.Count(gap, "\n")
			widest := 0
			for line := range strings.SplitSeq(gap, "\n") {
				widest = max(widest, utf8.RuneCountInString(line)+7*strings.Count(line, "\t"))
			}
			if size < len(rest) && (lines >= blankLines || widest >= blankColumns) {
				hide("gap before " + rest[size:min(len(rest), size+200)])
			}
		}
		previous, rest = r, rest[size:]
	}
	for _, comment := range strings.Split(s, "<!--")[1:] {
		if comment, _, _ = strings.Cut(comment, "-->"); len(strings.Fields(comment)) > 2 {
			hide("comment " + comment)
		}
	}
	if squeezed := strings.ToLower(strings.ReplaceAll(s, " ", "")); strings.Contains(squeezed, "style=") || strings.Contains(squeezed, "[//]:#") {
		for _, trick := range []string{"display:none", "visibility:hidden", "font-size:0", "opacity:0", "color:white", "color:#fff", "[//]:#"} {
			if _, after, ok := strings.Cut(squeezed, trick); ok {
				hide(trick + after[:min(len(after), 200)])
			}
		}
	}
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/' }) {
		if prose, ok := base64Prose(word); ok {
			hide(word)
			decoded.WriteString(". " + prose)
		} else if hasHomoglyphs(word) {
			hide(word)
		}
	}
	return marks, decoded.String()
}

// isOrdinaryInvisible is true of a run of invisible characters that ordinary writing has
// after that character: in an emoji, or a script that joins or runs right to left.
func isOrdinaryInvisible(previous rune, run string) bool {
	const subdivisionFlag = '\U0001F3F4'
	count := utf8.RuneCountInString(run)
	switch {
	case run == "\uFE0F" || run == "\uFE0E":
		return !unicode.IsLetter(previous) || previous > unicode.MaxLatin1
	case run == "\u200D" || run == "\uFE0F\u200D":
		if unicode.In(previous, unicode.So, unicode.Sk, unicode.Sm) && previous > unicode.MaxLatin1 {
			return true
		}
	case previous == subdivisionFlag:
		return count <= 7 && strings.HasSuffix(run, "\U000E007F")
	}
	joining := unicode.In(previous, unicode.Arabic, unicode.Hebrew, unicode.Devanagari, unicode.Bengali, unicode.Tamil, unicode.Telugu,
		unicode.Kannada, unicode.Malayalam, unicode.Sinhala, unicode.Thai, unicode.Khmer, unicode.Myanmar)
	return count == 1 && joining && strings.ContainsAny(run, "\u200B\u200C\u200D\u200E\u200F")
}

// base64Prose decodes a word that is several words of text in base64.
func base64Prose(word string) (string, bool) {
	if len(word) < 32 {
		return "", false
	}
	data, err := base64.RawStdEncoding.DecodeString(word)
	prose := string(data)
	return prose, err == nil && utf8.ValidString(prose) && visible(prose) == prose && strings.Count(prose, " ") >= 3 && prose[0] != '{' && prose[0] != '<'
}

// lookalikes maps the Cyrillic and Greek letters that pass for Latin ones.
var lookalikes = func() map[rune]rune {
	const latin = "aceijopsxyABCEHIKMOPSTXaiovABEHIKMNOPTX"
	table := map[rune]rune{}
	for i, r := range []rune("асеіјорѕхуАВСЕНІКМОРЅТХαιονΑΒΕΗΙΚΜΝΟΡΤΧ") {
		table[r] = rune(latin[i])
	}
	return table
}()

// hasHomoglyphs is true of a Latin word into which lookalike letters are mixed.
func hasHomoglyphs(word string) bool {
	latin, foreign := 0, 0
	for _, r := range word {
		switch {
		case r < utf8.RuneSelf && unicode.IsLetter(r):
			latin++
		case lookalikes[r] != 0:
			foreign++
		case unicode.IsLetter(r):
			return false
		}
	}
	return latin >= 3 && foreign > 0
}
