package registry

import (
	"encoding/json"
)

// page is one answer of the API, fetched or saved.
type page struct {
	entries []json.RawMessage
	next    string
}

// decodePage reports false for an object that is not a page, or whose cursor
// cannot be read: taking either for a last page would cut the registry short.
func decodePage(o object) (page, bool) {
	var p page
	metadata := decodeObject(o["metadata"])
	if metadata == nil && o.first("metadata") != nil {
		return p, false
	}
	if json.Unmarshal(o["servers"], &p.entries) != nil {
		return p, false
	}
	if p.entries == nil && string(metadata["count"]) != "0" {
		return p, false // "servers": null is an empty page only where the count agrees
	}
	cursor := metadata.first("nextCursor", "next_cursor")
	if cursor == nil {
		cursor = o.first("nextCursor", "next_cursor")
	}
	if cursor != nil && json.Unmarshal(cursor, &p.next) != nil {
		p.next = numberText(cursor)
		return p, p.next != ""
	}
	return p, true
}
