package verify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/record"
	"github.com/mcpmonitor/mcp-monitor/toolset"
)

// retractedSummary and an empty list of details are all that a retraction leaves.
const retractedSummary = "retracted"

// members gives the field of record.Change for each name in its JSON.
var members = func() map[string]int {
	fields := map[string]int{}
	for field := range reflect.TypeFor[record.Change]().Fields() {
		fields[field.Tag.Get("json")] = field.Index[0]
	}
	return fields
}()

// decodeChange reads a change so that no other reader can see other values in
// it: json.Unmarshal would take "Severity" for "severity", and the last of two.
// With an error, the change holds the members that could be read.
func decodeChange(raw []byte) (c record.Change, err error) {
	notJSON := errors.New("it is not a JSON object")
	dec := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return c, notJSON
	}
	var (
		fields = reflect.ValueOf(&c).Elem()
		met    = make([]bool, fields.NumField())
		value  json.RawMessage
	)
	for dec.More() {
		token, _ := dec.Token()
		name, isName := token.(string)
		if !isName || dec.Decode(&value) != nil {
			return c, notJSON
		}
		switch i, known := members[name]; {
		case !known:
			err = fmt.Errorf("it has a member %.40q, which the log does not cover", name)
		case met[i]:
			err = fmt.Errorf("it has %q twice", name)
		default:
			met[i] = true
			field := fields.Field(i)
			if json.Unmarshal(value, field.Addr().Interface()) != nil || (string(value) == "null" && field.Kind() != reflect.Pointer) {
				err = fmt.Errorf("its %q is of the wrong type", name)
			}
		}
	}
	if end, _ := dec.Token(); end != json.Delim('}') || len(bytes.TrimSpace(raw[dec.InputOffset():])) > 0 {
		return c, notJSON
	}
	if i := slices.Index(met, false); i >= 0 && err == nil {
		err = fmt.Errorf("it lacks %q", fields.Type().Field(i).Tag.Get("json"))
	}
	return c, err
}

// checkContent says what is wrong with the parts of a change that its leaf does not spell out.
func checkContent(c record.Change) error {
	finer := func(t *time.Time) bool { return t != nil && t.Nanosecond()%1000 != 0 }
	if finer(&c.At) || finer(c.PreviousAt) {
		return errors.New("it has a time finer than the log's microseconds")
	}
	if slices.ContainsFunc(c.Flags, func(f toolset.Flag) bool { return f == "" || strings.Contains(string(f), ",") }) {
		return errors.New("its flags are not those of its leaf")
	}
	var details bytes.Buffer
	if err := json.Compact(&details, c.Details); err != nil {
		return err
	}
	c.Details = details.Bytes()
	switch {
	case c.Retracted && (c.Summary != retractedSummary || details.String() != "[]"):
		return errors.New("it is marked as retracted, yet carries content")
	case !c.Retracted && c.HashContent() != c.ContentHash:
		return errors.New("its summary and details do not give its content_hash")
	}
	return nil
}
