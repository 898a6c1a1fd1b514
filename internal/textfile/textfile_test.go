package textfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(s string, order binary.AppendByteOrder) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for _, text := range []string{"", "[]", "a", "User-agent: *\r\n", `["é😀"]`, `[{"a":"` + strings.Repeat("天气", 900) + `"}]`} {
		for name, data := range map[string][]byte{
			"UTF-8":           []byte(text),
			"UTF-8, mark":     []byte("\uFEFF" + text),
			"UTF-16LE":        inUTF16(text, binary.LittleEndian),
			"UTF-16BE":        inUTF16(text, binary.BigEndian),
			"UTF-16LE, mark":  inUTF16("\uFEFF"+text, binary.LittleEndian),
			"UTF-16BE, mark":  inUTF16("\uFEFF"+text, binary.BigEndian),
			"UTF-16LE, marks": inUTF16("\uFEFF\uFEFF"+text, binary.LittleEndian),
		} {
			if got, err := Decode(data); err != nil || string(got) != text {
				t.Errorf("%.20q in %s: got %.20q, %v", text, name, got, err)
			}
		}
	}
}

func TestOtherBytesAreLeftAlone(t *testing.T) {
	for _, text := range []string{"caf\xe9", "a\x00 stray NUL", "\x00\x00\x00\x00"} {
		if got, err := Decode([]byte(text)); err != nil || string(got) != text {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestBrokenTextIsRefusedWithItsCause(t *testing.T) {
	for data, cause := range map[string]string{
		"\xff\xfea\x00b":                "cut short",
		"\xff\xfe\x00\xd8a\x00":         "surrogate",
		"\xff\xfea\x00\x00\xd8":         "surrogate",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", data, err, cause)
		}
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("\uFEFFabc"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, nil, 6); err != nil || string(got) != "abc" {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	_, err := Read("-", strings.NewReader(strings.Repeat("a", 1025)), 1024)
	if err == nil || err.Error() != "standard input is larger than the limit of 1 KiB" {
		t.Errorf("past the limit: got %v", err)
	}
}
