package web

import (
	"context"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpmonitor/mcp-monitor/internal/signedlog"
)

// maxLeafHashes is the longest page of leaf hashes.
const maxLeafHashes = 10_000

func init() { mounts = append(mounts, (*site).mountLog) }

func (s *site) mountLog() {
	var (
		mu  sync.Mutex
		key *signedlog.Key
	)
	// A failure is not kept, so that mending the file needs no restart.
	loadKey := func() (_ *signedlog.Key, err error) {
		mu.Lock()
		defer mu.Unlock()
		if key == nil {
			key, err = signedlog.LoadKey(s.LogKey)
		}
		return key, err
	}
	serve := func(pattern string, text func(context.Context, *signedlog.Key) ([]byte, error)) {
		s.handle(pattern, func(w http.ResponseWriter, r *http.Request) error {
			key, err := loadKey()
			if err != nil {
				return err
			}
			body, err := text(r.Context(), key)
			if err != nil {
				return err
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("Access-Control-Allow-Origin", "*")
			writeTagged(w, r, http.StatusOK, body)
			return nil
		})
	}
	serve("GET /log/key", func(_ context.Context, key *signedlog.Key) ([]byte, error) {
		return []byte(key.Verifier() + "\n"), nil
	})
	serve("GET /log/checkpoint", func(ctx context.Context, key *signedlog.Key) ([]byte, error) {
		tree, err := s.Store.TreeHead(ctx)
		if err != nil {
			return nil, err
		}
		return key.Sign(tree)
	})
}

func (a *jsonAPI) addProofs() {
	refusals := func() []int { return []int{http.StatusBadRequest} }
	apiGet(a, huma.Operation{
		OperationID: "prove-inclusion", Path: "/log/inclusion", Summary: "The RFC 6962 proof that a change is in the log", Errors: refusals(),
	}, a.proveInclusion)
	apiGet(a, huma.Operation{
		OperationID: "prove-consistency", Path: "/log/consistency", Summary: "The RFC 6962 proof that the log only grew", Errors: refusals(),
	}, a.proveConsistency)
	apiGet(a, huma.Operation{
		OperationID: "list-leaves", Path: "/log/leaves", Summary: "The hashes of the log's leaves, in order",
	}, a.leaves)
}

type apiInclusionQuery struct {
	Seq  int64 `query:"seq" required:"true" minimum:"1" doc:"The change. Its leaf's index is one less."`
	Size int64 `query:"size" minimum:"1" doc:"A checkpoint's size; by default, the log's."`
}

type apiInclusion struct {
	Seq   int64    `json:"seq"`
	Size  int64    `json:"size"`
	Leaf  string   `json:"leaf" doc:"The leaf's bytes."`
	Proof []string `json:"proof" doc:"Hashes in base64, from the leaf upwards."`
}

type apiConsistencyQuery struct {
	From int64 `query:"from" required:"true" minimum:"0" doc:"The older checkpoint's size."`
	To   int64 `query:"to" minimum:"1" doc:"The newer checkpoint's size; by default, the log's."`
}

type apiConsistency struct {
	From  int64    `json:"from"`
	To    int64    `json:"to"`
	Proof []string `json:"proof" doc:"Hashes in base64."`
}

type apiLeavesQuery struct {
	After int64 `query:"after" minimum:"0" doc:"The seq after which to begin."`
	Limit int   `query:"limit" minimum:"1" default:"10000" doc:"A page holds 10,000 at most."`
}

type apiLeaf struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash" doc:"In base64."`
}

// treeSize returns the size of the tree that a proof is asked for, which must hold least leaves.
func (a *jsonAPI) treeSize(ctx context.Context, asked, least int64) (int64, error) {
	head, err := a.Store.TreeHead(ctx)
	switch {
	case err != nil:
		return 0, err
	case max(asked, least) > head.N:
		return 0, badRequest("The log ends at change %d.", head.N)
	case asked == 0:
		return head.N, nil
	case asked < least:
		return 0, badRequest("A tree of size %d does not hold change %d.", asked, least)
	}
	return asked, nil
}

func (a *jsonAPI) proveInclusion(ctx context.Context, in *apiInclusionQuery) (apiInclusion, error) {
	size, err := a.treeSize(ctx, in.Size, in.Seq)
	if err != nil {
		return apiInclusion{}, err
	}
	change, err := a.Store.Change(ctx, in.Seq)
	if err != nil {
		return apiInclusion{}, err
	}
	proof, err := tlog.ProveRecord(size, in.Seq-1, a.Store.TreeHashes(ctx))
	return apiInclusion{Seq: in.Seq, Size: size, Leaf: string(change.Leaf()), Proof: hashTexts(proof)}, err
}

func (a *jsonAPI) proveConsistency(ctx context.Context, in *apiConsistencyQuery) (apiConsistency, error) {
	size, err := a.treeSize(ctx, in.To, in.From)
	var proof tlog.TreeProof
	if err == nil && in.From > 0 { // every tree extends the empty one
		proof, err = tlog.ProveTree(size, in.From, a.Store.TreeHashes(ctx))
	}
	return apiConsistency{From: in.From, To: size, Proof: hashTexts(proof)}, err
}

func (a *jsonAPI) leaves(ctx context.Context, in *apiLeavesQuery) (apiPage[apiLeaf, int64], error) {
	limit := min(in.Limit, maxLeafHashes)
	hashes, err := a.Store.LeafHashes(ctx, in.After, limit+1)
	leaves := make([]apiLeaf, len(hashes))
	for i, hash := range hashes {
		leaves[i] = apiLeaf{Seq: in.After + int64(i) + 1, Hash: hash.String()} // seq has no gaps
	}
	return pageOf(leaves, limit, func(l apiLeaf) int64 { return l.Seq }), err
}

func hashTexts(hashes []tlog.Hash) []string {
	texts := make([]string, len(hashes))
	for i, hash := range hashes {
		texts[i] = hash.String()
	}
	return texts
}
