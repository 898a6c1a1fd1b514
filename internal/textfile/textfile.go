// Package textfile reads text files as people really save them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"unicode/utf16"
	"unicode/utf8"
)

// Read returns the file at path, or stdin if path is "-", as Decode leaves it.
// It refuses more than limit bytes without reading the rest. Errors name the file.
func Read(path string, stdin io.Reader, limit int64) ([]byte, error) {
	source := stdin
	if path != "-" {
		file, err := os.Open(path) //nolint:gosec // the user names the file to read
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	if source == nil {
		return nil, errors.New("standard input cannot be read here; name a file")
	}
	data, err := io.ReadAll(io.LimitReader(source, min(limit, math.MaxInt64-1)+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", Name(path), size(limit))
	}
	text, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Name(path), err)
	}
	return text, nil
}

// Name is what a message should call the file that Read takes from path.
func Name(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func size(n int64) string {
	switch {
	case n > 0 && n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n > 0 && n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// Decode returns data as UTF-8 without a byte order mark. It recognises UTF-16
// of either byte order, with or without a mark. Anything else is returned as
// it is, line ends and invalid bytes included.
func Decode(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return nil, errors.New("the text is UTF-32; save it as UTF-8")
	}
	if order := utf16Order(data); order != nil {
		var err error
		if data, err = fromUTF16(data, order); err != nil {
			return nil, err
		}
	}
	// A file converted by a tool that kept the old mark has two.
	for bytes.HasPrefix(data, []byte("\uFEFF")) {
		data = data[len("\uFEFF"):]
	}
	return data, nil
}

// utf16Order returns nil unless data is UTF-16. Without a mark, the sign is
// that text has no NUL, while each ASCII character of UTF-16 has one, always on
// the same side.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return binary.BigEndian
	}
	head := data[:min(len(data), 1024)]
	units, little, big := len(head)/2, 0, 0
	for i := range units {
		switch first, second := head[2*i], head[2*i+1]; {
		case first != 0 && second == 0:
			little++
		case first == 0 && second != 0:
			big++
		}
	}
	// A stray NUL in UTF-8 is not enough: ask for most units, or for a run at the start.
	asciiStart := func(high int) bool {
		return units >= 4 && head[high]|head[2+high]|head[4+high]|head[6+high] == 0
	}
	switch {
	case little > 4*big && (2*little > units || asciiStart(1)):
		return binary.LittleEndian
	case big > 4*little && (2*big > units || asciiStart(0)):
		return binary.BigEndian
	}
	return nil
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	if len(data)%2 != 0 {
		return nil, errors.New("the text is UTF-16 but ends in half a character; is the file cut short?")
	}
	text := make([]byte, 0, len(data)/2)
	for i := 0; i < len(data); i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			var low rune
			if i+2 < len(data) {
				low = rune(order.Uint16(data[i+2:]))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return nil, fmt.Errorf("the text is UTF-16 but has half a surrogate pair at byte %d", i)
			}
			i += 2
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}
