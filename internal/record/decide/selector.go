package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/text/plain"
)

// Select decides what a selector picks. matches holds, for each of its
// elements, the names that it matches without regard to case.
func Select(selector record.Selector, matches [][]string) (s record.Selection) {
	for i, element := range selector {
		names, shown, picked := matches[i], plain.Clip(element, 200), len(s.Names)
		switch {
		case len(names) == 0:
			s.Warnings = append(s.Warnings, fmt.Sprintf("No server in the record matches %q.", shown))
		case record.IsPattern(element) || len(names) == 1:
			s.Names = append(s.Names, names...)
		case slices.Contains(names, element):
			s.Names = append(s.Names, element)
		default:
			s.Warnings = append(s.Warnings, fmt.Sprintf("%q could be %s; write one of them exactly.", shown, plain.Clip(strings.Join(names, " or "), 400)))
		}
		if len(s.Names) == picked && !record.IsPattern(element) {
			s.Unknown = append(s.Unknown, element)
		}
	}
	slices.Sort(s.Names)
	s.Names = slices.Compact(s.Names)
	return s
}
