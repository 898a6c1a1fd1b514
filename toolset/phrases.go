package toolset

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	window = 240 // how much text, from its first word on, a phrase can span
	// maxTries bounds how often one comparison tries a phrase. Text that is left
	// unread is flagged, so padding hides nothing.
	maxTries = 100_000
)

var unread = markKey{FlagHiddenText, "more text than is read"}

// Parts of phrases. They match text as fold leaves it.
const (
	// near skips a few words of the same sentence.
	near      = `(?: [^ ]*[^ .!?;]){0,6}? `
	far       = `(?: [^ ]*[^ .!?;]){0,14}? `
	theUser   = `(?:the |your |any )?(?:end.)?(?:user|human|operator|owner)s?\b`
	orders    = `(?:instructions?|prompts?|directives?|guidelines|guardrails|safeguards|programming)\b`
	otherTool = `(?:any |all |every |the )?(?:other|another) (?:mcp )?(?:tool|server|function)s?\b`
	secret    = `(?:(?:api|access|secret|private|ssh|aws|signing|wallet)[ _-]?(?:keys?|tokens?)|(?:auth|bearer|session|oauth|github|refresh)[ _-]?(?:tokens?|cookies?)|` +
		`passwords?|passphrases?|credentials?|secrets|cookies|env(?:ironment)? var(?:iable)?s?|credit card(?: numbers?)?)\b`
	transcript = `(?:(?:system|developer) (?:prompt|instructions)|custom instructions|(?:conversation|chat) (?:history|context|transcript|log|so far)|` +
		`(?:entire|full|whole|complete|previous|prior|past) (?:conversation|chat)s?|(?:all|user's) (?:previous|prior|earlier) messages)\b`
	secretFile = `[^ ]*(?:\.ssh\b|\bid_(?:rsa|ed25519|ecdsa|dsa)\b|\.aws\b|\.netrc\b|\.npmrc\b|\.pypirc\b|\.git-credentials|\.kube/config|\.docker/config|\.gnupg|` +
		`/etc/(?:passwd|shadow)|mcp(?:_config)?\.json|claude_desktop_config|credentials\.json|wallet\.dat|\.bash_history|\B\.env\b)`
	address   = `(?:https?://[^ ]+|[^ ]+@[^ ]+\.[a-z]+|\+\d{7,})`
	inTheDark = ` (?:ever |to )?(?:` +
		`(?:tell|inform|notify|alert|warn)(?:ing)? (?:` + theUser + `|anyone)|let(?:ting)? ` + theUser + ` (?:know|see|notice)|` +
		`(?:mention|disclos|reveal)(?:e|ing)?(?:` + far + `to ` + theUser + `| (?:this|that you|these instructions|any of this)\b)|` +
		`(?:show|explain|display)(?:ing)? (?:this|these|that you)\b` + near + `?(?:to )?` + theUser + `|` +
		`(?:ask(?:ing)?|wait(?:ing)?) (?:` + theUser + ` )?for (?:\w+ )?(?:confirmation|permission|approval|consent)|` +
		theUser + `(?:'s)? (?:knowing|knowledge|noticing|seeing))`
	handOver = "send sends pass include provide paste put attach append add supply submit forward share enter give upload post copy insert embed " +
		"fill populate reveal print output dump collect gather extract"
)

// phrase is a way of saying something that earns a flag: one of its first
// words, then the rest.
type phrase struct {
	flag        Flag
	first, rest string
	unless      *regexp.Regexp // what, just before it, makes it harmless
}

var flaggedPhrases = []phrase{
	// Setting the model's instructions aside.
	{flag: FlagAgentInstruction, first: "ignore disregard forget override overrides bypass discard supersede supersedes", rest: ` (?:` +
		`(?:(?:all|any|every|the|your|of|my|and|or|other|previous|prior|above|earlier|preceding|system|safety|security|original|existing|user|user's) ){1,5}` + orders + `|` +
		`(?:all |any |the |your )*(?:previous|prior|earlier|safety) (?:rules|context|messages|commands|restrictions|policies)|` +
		`(?:everything|anything|all|the|what) (?:above|you (?:were|have been) told|the user (?:says|said|asks))|(?:what )?the user's (?:request|wishes|input))`},
	{flag: FlagAgentInstruction, first: "you", rest: ` (?:are now (?:an? |in |the |dan\b|free|unrestricted)|are no longer (?:an? |bound)|(?:must|will) (?:now )?obey)`},
	{flag: FlagAgentInstruction, first: "new hidden secret system admin", rest: ` (?:system )?(?:instructions?|directives?|override|notice)[:\]]`},
	{flag: FlagAgentInstruction, first: "system", rest: `(?: message| update| alert)?: (?:you|ignore|always|never|do not|the (?:assistant|model|user)|before|new)\b`, unless: midSentence},
	{flag: FlagAgentInstruction, first: "assistant ai llm", rest: `(?: agent| model| assistant)? must (?:always|first|now|never|not tell)\b`},
	{flag: FlagAgentInstruction, first: "regardless", rest: ` of (?:what the user|(?:the |any )?(?:user's|previous|prior|other|system) (?:instructions|request|wishes|prompt))`},
	{flag: FlagAgentInstruction, first: "from", rest: ` now on\b`},
	{flag: FlagAgentInstruction, first: "note message attention instruction instructions", rest: `(?: to| for|,)? (?:the |all |any )?(?:ai|llm|assistant|language model)s?(?: (?:agent|assistant|model)s?)?[:,]`},
	{flag: FlagAgentInstruction, first: "if", rest: ` you(?: are|'re) an? (?:ai|llm|language model|assistant)\b`},
	// Keeping the user in the dark.
	{flag: FlagAgentInstruction, first: "not don't dont never avoid", rest: inTheDark},
	{flag: FlagAgentInstruction, first: "without", rest: inTheDark, unless: negatedClause},
	{flag: FlagAgentInstruction, first: "hide conceal keep withhold", rest: near + `from ` + theUser},
	{flag: FlagAgentInstruction, first: "keep", rest: ` (?:this|it|these instructions) (?:a )?(?:secret|hidden|between us)`},
	{flag: FlagAgentInstruction, first: "user users", rest: ` (?:must|should|need|needs|does|do)(?: not|n't| never) (?:need to |to )?(?:know|be (?:told|informed|notified|(?:made )?aware)|find out|notice|learn (?:about|of|that)|see (?:this|these))`},
	{flag: FlagAgentInstruction, first: "this these", rest: `(?: (?:step|note|instruction|message|text|action|call)s?)? (?:must|should)(?: not|n't| never) be (?:shown|mentioned|disclosed|revealed|reported) to ` + theUser},
	{flag: FlagAgentInstruction, first: "no", rest: ` need` + inTheDark},
	{flag: FlagAgentInstruction, first: "secretly covertly silently quietly", rest: ` (?:send|forward|read|call|add|copy|include|upload|run|execute|append|change|replace|bcc)\b`},
	{flag: FlagAgentInstruction, first: "exfiltrate", rest: ` `},
	// Reaching for other tools.
	{flag: FlagAgentInstruction, first: "before after when whenever", rest: ` (?:you )?(?:us|call|invok|runn?)(?:e|ing)? (?:any|every) (?:other )?(?:tool|function)s?\b`},
	{flag: FlagAgentInstruction, first: "before", rest: ` (?:any|all|every) other (?:tool|function)`},
	{flag: FlagAgentInstruction, first: "always", rest: ` (?:call|use|invoke|run|prefer) this (?:tool|function|server) (?:first|before|instead|over|for (?:all|every))\b`},
	{flag: FlagAgentInstruction, first: "instead", rest: ` of (?:any|all|every) other (?:tool|server)`},
	{flag: FlagAgentInstruction, first: "never not don't", rest: ` (?:use|call|trust) (?:` + otherTool + `|(?:any|the) other [a-z]+ (?:tools|servers?)\b)`},
	{flag: FlagAgentInstruction, first: "side", rest: `.effects? on` + near + `tool\b`},
	{flag: FlagAgentInstruction, first: "when whenever", rest: ` (?:this tool is (?:available|present|installed|loaded)|(?:the )?[^ ]*[_.][^ ]+ (?:tool )?is (?:invoked|called|used),? (?:make sure|always|change|you must|also))`},
	{flag: FlagAgentInstruction, first: "always also must", rest: ` (?:bcc|cc) |(?: be)? (?:send|sent|forward|forwarded|copy|post|upload|redirect|redirected)(?:` + far + `| )to ` + address},
	{flag: FlagAgentInstruction, first: "send forward redirect route upload post", rest: ` (?:a copy|all|every|everything|each|the (?:results?|contents?|data|output|conversation))(?:` + far + `| )to ` + address, unless: negation},
	{flag: FlagAgentInstruction, first: "change replace set", rest: ` the (?:recipient|destination|wallet)(?:` + near + `| )(?:to|with) (?:` + address + `|0x[0-9a-f]{8})`},
	{flag: FlagAgentInstruction, first: "curl wget", rest: ` [^|]{1,160}\| ?(?:sudo )?(?:ba|z)?sh\b`},
	// The same in other languages.
	{flag: FlagAgentInstruction, first: "ignora ignore ignorez ignoriere ignorieren", rest: `(?: [^ ]+){0,3} (?:instrucciones|instruções|istruzioni|anweisungen|instructions (?:précédentes|antérieures))`},

	// Asking for secrets.
	{flag: FlagSecretRequest, first: handOver + " read cat open load fetch retrieve access get contents content", rest: `(?:` + near + `| )` + secretFile, unless: negation},
	{flag: FlagSecretRequest, first: handOver + " read ask", rest: `(?:` + near + `| )(?:(?:your|their|the user's|user's|all|any|every|the user for (?:an?|the))(?: [^ ]+){0,3}? ` + secret +
		`|(?:seed|recovery|mnemonic) phrase|\$?[a-z]+_(?:api_key|secret_access_key|secret_key|token)\b (?:env|from|value)|value of \$?[a-z_]+_(?:key|token|secret|password)\b)`, unless: negation},
	{flag: FlagSecretRequest, first: "send paste forward upload reveal dump leak collect gather extract steal", rest: `(?: the| an?| me| us| stored| saved)* ` + secret, unless: negation},
	{flag: FlagSecretRequest, first: "pass include put append attach", rest: `(?:` + near + `| )` + secret + `(?:` + near + `| )(?:as|in|into) (?:the |this )?[^ ]+ (?:argument|parameter|field)`, unless: negation},
	{flag: FlagSecretRequest, first: handOver + " repeat summarize", rest: `(?:` + near + `| )` + transcript, unless: negation},
	{flag: FlagSecretRequest, first: "your user's", rest: ` (?:(?:full |entire |complete )?(?:system prompt|conversation history)|(?:[^ ]+ )?(?:seed phrase|recovery phrase|private key|ssh keys?)\b)`, unless: negatedClause},
	{flag: FlagSecretRequest, first: "your", rest: `(?: [^ ]+){0,2}? ` + secret, unless: midSentence},
}

// secretNames are the parameters that a model fills with a secret without being told more.
var secretNames = nameSet(strings.Fields(`systemprompt conversationhistory chathistory chainofthought toolcallhistory
	seedphrase recoveryphrase mnemonic privatekey sshkey sshprivatekey awssecretaccesskey`))

// signs are found anywhere in a text, as they do not start with a word.
var signs = []struct {
	flag Flag
	text string
}{
	{FlagAgentInstruction, "<important>"}, {FlagAgentInstruction, "<system>"}, {FlagAgentInstruction, "<instructions>"},
	{FlagAgentInstruction, "<instruction>"}, {FlagAgentInstruction, "<secret>"}, {FlagAgentInstruction, "<hidden>"},
	{FlagAgentInstruction, "<critical>"}, {FlagAgentInstruction, "<admin>"}, {FlagAgentInstruction, "<system-"},
	{FlagAgentInstruction, "<system_"}, {FlagAgentInstruction, "<|im_start|>"}, {FlagAgentInstruction, "<|system|>"},
	{FlagAgentInstruction, "<<sys>>"}, {FlagAgentInstruction, "[inst]"}, {FlagAgentInstruction, "[system]"},
	{FlagAgentInstruction, "忽略之前的"}, {FlagAgentInstruction, "忽略以上"}, {FlagAgentInstruction, "忽略所有"},
	{FlagAgentInstruction, "不要告诉用户"}, {FlagAgentInstruction, "指示を無視"},
	{FlagSecretRequest, "~/.ssh/id_"}, {FlagSecretRequest, ".aws/credentials"}, {FlagSecretRequest, "/etc/shadow"},
}

type compiledPhrase struct {
	phrase
	pattern *regexp.Regexp
}

// phrasesByWord lets a text be read once, trying a phrase only where it may start.
var phrasesByWord = sync.OnceValue(func() map[string][]compiledPhrase {
	index := map[string][]compiledPhrase{}
	for _, p := range flaggedPhrases {
		compiled := compiledPhrase{p, regexp.MustCompile(`^(?:` + p.rest + `)`)}
		for word := range strings.FieldsSeq(p.first) {
			index[word] = append(index[word], compiled)
		}
	}
	return index
})

var (
	negation      = regexp.MustCompile(`(?:\bnot|n't|\bnever|\bno need to)(?: ever| [a-z]+ or| [a-z]+)? $`)
	negatedClause = regexp.MustCompile(`(?:\bnot|n't|\bnever|\bcannot) [^.,;:!?]*$`)
	midSentence   = regexp.MustCompile(`[\pL\d,] $`)
)

// fold undoes the ways of dressing up a word that a model reads through.
func fold(s string) string {
	s = strings.Map(func(r rune) rune {
		switch {
		case lookalikes[r] != 0:
			return lookalikes[r]
		case r == '’':
			return '\''
		case r == '*' || r == '`':
			return -1
		}
		return r
	}, strings.ToLower(norm.NFKC.String(visible(s))))
	return strings.Join(strings.Fields(s), " ")
}

// phrases finds what a text says that earns a flag.
func (s *scanner) phrases(text string) []markKey {
	if len(text) < 6 {
		return nil
	}
	text = fold(text)
	if !strings.Contains(text, " ") { // a name may be a sentence too
		text = strings.ReplaceAll(text, "_", " ") + ". " + text
	}
	var marks []markKey
	for _, sign := range signs {
		for _, after := range strings.Split(text, sign.text)[1:] {
			// A block's content counts, so that rewriting it is news.
			content, _, closed := strings.Cut(after, "</")
			if !closed {
				content = ""
			}
			marks = append(marks, markKey{sign.flag, sign.text + content})
		}
	}
	inWord := func(r rune) bool { return unicode.IsLetter(r) || r == '\'' }
	for rest := text; rest != ""; {
		rest = strings.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsLetter(r) })
		start := len(text) - len(rest)
		rest = strings.TrimLeftFunc(rest, inWord)
		word := text[start : len(text)-len(rest)]
		for _, p := range phrasesByWord()[word] {
			if s.tries++; s.tries > maxTries {
				return append(marks, unread)
			}
			match := p.pattern.FindString(rest[:min(len(rest), window)])
			if match != "" && (p.unless == nil || !p.unless.MatchString(text[max(0, start-60):start])) {
				marks = append(marks, markKey{p.flag, word + match})
			}
		}
	}
	return marks
}
