package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mcpmonitor/mcp-monitor/internal/textfile"
)

const (
	maxConfig = 32 << 20
	// maxOpeners bounds a config's depth, as hujson's parser recurses.
	maxOpeners = 500_000
)

// usualConfigs are where clients keep a project's servers.
var usualConfigs = []string{".mcp.json", "mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", "claude_desktop_config.json"}

var errNoSection = errors.New(`it has no "mcpServers", "servers" or "mcp.servers", so it is not an MCP client's config`)

// Servers returns the servers that args name, each a config file or a URL.
// With none, it returns those of the lock and of the usual configs in the
// current folder, unless such a config and the lock have no server in common.
func Servers(args []string, lock *Lock, stdin io.Reader) ([]Server, error) {
	var servers []Server
	for _, arg := range args {
		if strings.Contains(arg, "://") {
			s := remote(arg)
			if s.target == "" {
				return nil, fmt.Errorf("%s: %s", s.URL, s.unreadable)
			}
			servers = append(servers, s)
			continue
		}
		found, err := readConfig(arg, stdin)
		if errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("there is no file %s; a URL must start with https:// or http://", remote(arg).URL)
		} else if err != nil {
			return nil, err
		}
		servers = append(servers, found...)
	}
	if len(args) == 0 {
		for _, path := range usualConfigs {
			found, err := readConfig(path, nil)
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, err
			}
			if len(lock.entries) == 0 || slices.ContainsFunc(found, func(s Server) bool { return lock.entries[s.key()] != nil }) {
				servers = append(servers, found...)
			}
		}
		for _, e := range lock.entries {
			servers = append(servers, e.server())
		}
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf("there is no enabled server to check; name URLs, or a config such as %s", usualConfigs[0])
	}
	return merged(servers), nil
}

func readConfig(path string, stdin io.Reader) ([]Server, error) {
	text, err := textfile.Read(path, stdin, maxConfig)
	if err != nil {
		return nil, err
	}
	servers, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", textfile.Name(path), err)
	}
	return servers, nil
}

// section is an object that may hold servers: a whole config, its "mcp", or one of its projects.
type section struct {
	MCPServers map[string]json.RawMessage `json:"mcpServers"`
	Servers    map[string]json.RawMessage `json:"servers"`
	Dotted     map[string]json.RawMessage `json:"mcp.servers"`
	Disabled   []string                   `json:"disabledMcpServers"`
	MCP        *section                   `json:"mcp"`
	Projects   map[string]*section        `json:"projects"`
}

var jsonPlace = regexp.MustCompile(`line \d+, column \d+`)

func parseConfig(text []byte) ([]Server, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("it is empty")
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxOpeners {
		return nil, errors.New("it holds more than 500,000 arrays and objects")
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	text, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		// The rest of hujson's message may quote a header's value.
		return nil, fmt.Errorf("%s: this is not JSON, even with comments and trailing commas", jsonPlace.FindString(err.Error()))
	}
	var root section
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, shapeError(err)
	}
	servers, found, err := root.servers()
	if err == nil && !found {
		err = errNoSection
	}
	return servers, err
}

// shapeError words an error of encoding/json without Go's types.
func shapeError(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err
	case wrong.Field == "":
		return fmt.Errorf("it is a JSON %s, not an object", wrong.Value)
	}
	return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
}

// servers returns the enabled servers, and whether there was any place for them.
func (s *section) servers() (servers []Server, found bool, err error) {
	if s == nil {
		return nil, false, nil
	}
	for _, entries := range []map[string]json.RawMessage{s.MCPServers, s.Servers, s.Dotted} {
		found = found || entries != nil
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			var entry configEntry
			if err := json.Unmarshal(entries[name], &entry); err != nil {
				return nil, false, fmt.Errorf("server %.80q: %w", name, shapeError(err))
			}
			if !entry.Disabled && (entry.Enabled == nil || *entry.Enabled) && !slices.Contains(s.Disabled, name) {
				servers = append(servers, entry.server(cmp.Or(name, "(no name)")))
			}
		}
	}
	for _, inner := range append(slices.Collect(maps.Values(s.Projects)), s.MCP) {
		more, has, err := inner.servers()
		if err != nil {
			return nil, false, err
		}
		servers, found = append(servers, more...), found || has
	}
	return servers, found, nil
}

// configEntry has no member for headers or env, so nothing can send or store them.
type configEntry struct {
	Type      string            `json:"type"`
	URL       string            `json:"url"`
	ServerURL string            `json:"serverUrl"`
	HTTPURL   string            `json:"httpUrl"`
	Command   json.RawMessage   `json:"command"`
	Args      []json.RawMessage `json:"args"`
	Disabled  bool              `json:"disabled"`
	Enabled   *bool             `json:"enabled"`
}

func (e configEntry) server(name string) Server {
	s := remote(cmp.Or(e.URL, e.ServerURL, e.HTTPURL, e.bridgedURL()))
	if s.URL == "" {
		if s = stdio(name); e.Command == nil {
			s.unreadable = `Its entry has no "url" and no "command".`
		}
		return s
	}
	if s.Names = []string{name}; strings.EqualFold(e.Type, "sse") {
		s.Transport = "sse"
	}
	return s
}

var mcpRemote = regexp.MustCompile(`(?:^|[/\\])mcp-remote(?:@\S+|\.cmd)?$`)

// bridgedURL returns the URL that a command gives to mcp-remote, if it does.
func (e configEntry) bridgedURL() string {
	var words []string
	for _, raw := range append([]json.RawMessage{e.Command}, e.Args...) {
		var text string
		_ = json.Unmarshal(raw, &text) // a number or a list is no URL
		words = append(words, strings.Fields(text)...)
	}
	if at := slices.IndexFunc(words, mcpRemote.MatchString); at >= 0 {
		for i := at + 1; i < len(words); i++ {
			word, before := strings.Trim(words[i], `"'`), words[i-1]
			isValue := before == "--resource" || strings.HasSuffix(before, ":")
			if !isValue && (strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://")) {
				return word
			}
		}
	}
	return ""
}
