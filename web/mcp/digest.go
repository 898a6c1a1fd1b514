package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/store"
	"github.com/mcpmonitor/mcp-monitor/web/api"
	"github.com/mcpmonitor/mcp-monitor/web/site"
)

type mcpDigestQuery struct {
	Digest       string `json:"digest" jsonschema:"sha256- and the base64 of the hash."`
	ExtrasDigest string `json:"extras_digest,omitempty" jsonschema:"The list's second digest, which covers annotations, titles and every other member; none if it has no such members."`
	Server       string `json:"server,omitempty" jsonschema:"A server's exact name. It is enough if the server has one endpoint."`
	Endpoint     string `json:"endpoint,omitempty" jsonschema:"An endpoint's URL. It is enough by itself."`
}

type mcpDigestState struct {
	Verdict string `json:"verdict" jsonschema:"current; extras-differ (the digest matches, but annotations or other members differ, or may); unconfirmed (it matches the last good read, but there is no recent one); outdated; retracted; never-seen; or unknown (there is no digest to compare)."`
	// LastSeenAt is the last read that gave the digest.
	LastSeenAt *time.Time        `json:"last_seen_at"`
	Endpoint   mcpEndpoint       `json:"endpoint"`
	Assessment record.Assessment `json:"assessment" jsonschema:"The verdict is about the digest alone: a current list may be flagged, or its server deleted."`
}

// noExtras stands for the second digest of a list that has none.
const noExtras = "none"

func isDigest(text string) bool {
	encoded, prefixed := strings.CutPrefix(text, "sha256-")
	sum, err := base64.StdEncoding.DecodeString(encoded)
	return prefixed && err == nil && len(sum) == sha256.Size
}

// mcpCheckDigest says "current" only if the last visit, within record.StaleAfter, read
// a list with the digest, and the caller cannot hold other annotations than it
// has. It says "never-seen" only if no read gave the digest, retracted ones and,
// for a server named alone, those of its former URLs included. Its sentence
// says "Yes" only if there is no concern.
func (s *handlers) mcpCheckDigest(ctx context.Context, in mcpDigestQuery) (sentence string, state mcpDigestState, err error) {
	digest, extras := strings.TrimSpace(in.Digest), strings.TrimSpace(in.ExtrasDigest)
	if !isDigest(digest) || (extras != "" && extras != noExtras && !isDigest(extras)) {
		return "", state, site.BadRequest("That is not a digest, which is sha256- and 44 characters of base64.")
	}
	filter := store.PeriodFilter{Digest: digest}
	endpoints, err := s.api.ListSources(ctx, in.Server, in.Endpoint, filter)
	if err != nil {
		return "", state, err
	}
	own, assessment, err := s.assessAsked(ctx, in, endpoints[0].ID)
	if err != nil {
		return "", state, err
	}
	e, cautions := own.Endpoint, concernSentence(assessment)
	shown, _ := mcpEndpointsOf([]record.Endpoint{e})
	state.Endpoint, state.Assessment = shown[0], mcpAssessment(assessment)
	var periods []store.ListPeriod
	for _, source := range endpoints {
		more, err := s.Store.ListPeriods(ctx, source.ID, filter, api.MaxItems)
		if err != nil {
			return "", state, err
		}
		periods = append(periods, slices.DeleteFunc(more, func(p store.ListPeriod) bool { return p.Retracted })...)
	}
	if len(periods) > 0 {
		state.LastSeenAt = &periods[0].Until
	} else if retracted, err := s.Store.DigestRetracted(ctx, e.Server, digest); err != nil || retracted {
		state.Verdict = "retracted"
		return "No: the server did serve it, but that list has been retracted from the record." + cautions, state, err
	}
	if e.Digest == nil || e.LastReadAt == nil {
		state.Verdict = "unknown"
		return "Unknown: there is no digest of this endpoint to compare with." + cautions, state, nil
	}
	read, served := e.LastReadAt.Format(time.RFC3339), cmp.Or(record.OrZero(e.ExtrasDigest), noExtras)
	switch matches := *e.Digest == digest; {
	case !matches && state.LastSeenAt != nil:
		state.Verdict, sentence = "outdated", "No: it was last seen at "+state.LastSeenAt.Format(time.RFC3339)+", and the read at "+read+" gave another."
	case !matches:
		state.Verdict, sentence = "never-seen", "No: the record holds no read of this endpoint that gave it. The last was at "+read+"."
	case extras != "" && extras != served:
		state.Verdict, sentence = "extras-differ", "No: names, descriptions and schemas match the read at "+read+", but annotations or other members differ."
	case extras == "" && slices.ContainsFunc(periods, func(p store.ListPeriod) bool { return cmp.Or(record.OrZero(p.ExtrasDigest), noExtras) != served }):
		state.Verdict, sentence = "extras-differ", "Names, descriptions and schemas match the read at "+read+
			", but annotations or other members have changed under this digest, so yours may differ. Pass extras_digest to be sure."
	case e.Status != record.StatusOK || own.Assessment.About(e.URL).Has(record.CodeStale):
		state.Verdict, sentence = "unconfirmed", "It was current at "+read+", but the endpoint has not been read since. Its last status is "+string(e.Status)+"."
	case !assessment.OK():
		state.Verdict, sentence = "current", "Take care: it matches the last read, at "+read+", but the server has concerns."
	case extras == "":
		state.Verdict, sentence = "current", "Yes, as of the last read, at "+read+". The digest does not cover annotations; pass extras_digest to check those."
	default:
		state.Verdict, sentence = "current", "Yes, as of the last read, at "+read+"."
	}
	return sentence + cautions, state, nil
}

// assessAsked returns an endpoint as it is now, and the assessment of what was
// asked for: of its server if that was named, and else the one that its URL takes.
func (s *handlers) assessAsked(ctx context.Context, in mcpDigestQuery, endpoint int64) (own record.URLAssessment, _ record.Assessment, err error) {
	var names []record.URLAssessment
	if in.Server == "" {
		names, err = s.api.AssessURL(ctx, in.Endpoint)
	} else {
		names, err = s.Store.AssessEndpoints(ctx, []int64{endpoint}, s.Now())
	}
	i := slices.IndexFunc(names, func(name record.URLAssessment) bool { return name.Endpoint.ID == endpoint })
	if i < 0 {
		return own, record.Assessment{}, cmp.Or(err, store.ErrNotFound)
	}
	return names[i], record.EarliestName(names).Assessment, err
}
