package main

import (
	"encoding/json"
	"io"
)

// jsonLines returns an encoder that leaves the & of a URL as it is, so that the output can be searched.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
