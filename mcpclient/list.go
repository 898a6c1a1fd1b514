package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// emptyCursor is a valid cursor since 2026-07-28, and before that was how many
// servers said that there is no more.
const emptyCursor = `""`

// listTools reads every page of the list.
//
// Some servers put a cursor on their last page. So a page that brings no new
// tool ends the list, and is dropped, if it was asked for with the empty cursor
// or if it hands back the cursor that it was asked for with.
func (s *session) listTools(ctx context.Context, g *serverHello) ([]json.RawMessage, error) {
	tools := []json.RawMessage{}
	var names nameSet
	followed := map[string]bool{}
	cursor := ""
	for s.pages = 1; s.pages <= maxPages; s.pages++ {
		page, next, err := s.page(ctx, cursor)
		if cursor == "" && s.meta == nil && isEarly(err, g) && s.patience.wait(ctx, sessionStarting) {
			page, next, err = s.page(ctx, cursor)
		}
		if cursor == "" && err == nil && len(page) == 0 && next == "" && !g.toolless && s.patience.wait(ctx, listFilling) {
			page, next, err = s.page(ctx, cursor)
		}
		if f, ok := errors.AsType[*failure](err); ok {
			if cursor == "" && g.toolless && f.lacksMethod() || cursor == emptyCursor && f.rejectsCursor() {
				return tools, nil
			}
			if s.pages > 1 {
				f.detail += fmt.Sprintf(" That was on page %d of the list.", s.pages)
			}
		}
		if err != nil {
			return nil, err
		}
		followed[cursor] = true
		if cursor != "" && !names.grownBy(tools, page) {
			restarted := cursor == emptyCursor && (len(page) > 0 || next == "")
			if restarted || next == cursor {
				return tools, nil
			}
			if next != "" && followed[next] {
				return nil, protocolFailure("The server's tools/list pages go round in a circle; the last page must have no nextCursor.")
			}
		}
		if tools = append(tools, page...); len(tools) > maxTools {
			return nil, tooManyTools()
		}
		if next == "" {
			return tools, nil
		}
		cursor = next
	}
	return nil, tooLarge("The server's tool list has more than %d pages, which is our limit; the last page must have no nextCursor.", maxPages)
}

func tooManyTools() *failure {
	return tooLarge("The server lists more than %d tools, which is our limit.", maxTools)
}

// page reads one page. Cursors are JSON texts, and "" is none.
func (s *session) page(ctx context.Context, cursor string) (tools []json.RawMessage, next string, err error) {
	result, err := s.call(ctx, mcp.MethodToolsList, params{Cursor: json.RawMessage(cursor)})
	if err != nil {
		return nil, "", err
	}
	if !result["tools"].IsArray() {
		return nil, "", protocolFailure(`The server's answer to tools/list has no "tools" array; a server with no tools should answer {"tools": []}.`)
	}
	result["tools"].ForEach(func(_, tool gjson.Result) bool {
		tools = append(tools, json.RawMessage(tool.Raw))
		return len(tools) <= maxTools
	})
	if len(tools) > maxTools {
		return nil, "", tooManyTools()
	}
	if c := result["nextCursor"]; present(c) && c.Type != gjson.False {
		next = c.Raw
	}
	return tools, next, nil
}

// lacksMethod reports whether the server said that it has no such method.
func (f *failure) lacksMethod() bool {
	if f.final || !f.rpc || f.kind == AuthRequired {
		return false
	}
	said := strings.ToLower(f.said)
	return f.code == mcp.METHOD_NOT_FOUND || strings.Contains(said, "method not found") ||
		strings.Contains(said, "unknown method") || strings.Contains(said, "not support tools") || strings.Contains(said, "tools not supported")
}

// rejectsCursor reports whether the server refused the cursor itself, as
// opposed to failing to serve the page.
func (f *failure) rejectsCursor() bool {
	if f.final || f.kind == AuthRequired {
		return false
	}
	return f.code == mcp.INVALID_PARAMS ||
		(f.rpc || f.status == http.StatusBadRequest) && strings.Contains(strings.ToLower(f.said), "cursor")
}

// A nameSet holds the names of the tools read so far. It is filled only when
// there is a second page, which is rare.
type nameSet struct {
	names   map[string]bool
	counted int
}

// grownBy reports whether page has a tool that is not in tools. Between calls,
// tools may only be appended to.
func (n *nameSet) grownBy(tools, page []json.RawMessage) bool {
	if n.names == nil {
		n.names = make(map[string]bool)
	}
	for ; n.counted < len(tools); n.counted++ {
		n.names[nameOf(tools[n.counted])] = true
	}
	for _, tool := range page {
		if !n.names[nameOf(tool)] {
			return true
		}
	}
	return false
}

// nameOf tells tools apart by name, and nameless ones by their bytes.
func nameOf(tool json.RawMessage) string {
	if name := gjson.GetBytes(tool, "name"); name.Type == gjson.String {
		return name.Raw
	}
	return " " + string(tool)
}
