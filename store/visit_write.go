package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/mcpmonitor/mcp-monitor/internal/record"
	"github.com/mcpmonitor/mcp-monitor/internal/record/decide"
)

// decidedVisit is what a visit does to one endpoint, ready to be written.
type decidedVisit struct {
	state    state // as the visit leaves it
	outcome  *decide.Outcome
	visit    *decide.HashedVisit
	oldList  *int64    // the list that it was compared with
	standing *standing // nil if the endpoint's content is as it was

	verdicts []int64 // the open ones, once they are written
}

// writeVisits stores visits to locked endpoints, each to another, and returns the
// changes to append. It takes as many round trips for many visits as for one.
func writeVisits(ctx context.Context, tx pgx.Tx, visits ...*decidedVisit) (changes []changeRow, err error) {
	var (
		parts, runs, states pgx.Batch
		blobs               newBlobs
		lists               []newList
		names               []string
	)
	for _, d := range visits {
		if d.outcome.NewList {
			lists = append(lists, newListFor(&d.state.listID, d.visit.List))
			names = append(names, queueToolNames(&parts, &d.state, d.visit.List.Tools)...)
		}
		d.queueParts(&parts, &blobs)
	}
	blobs.queue(&parts)
	queueLexicon(&parts, names)
	if err := putLists(ctx, tx, lists); err != nil {
		return nil, err
	}
	if err := sendBatch(ctx, tx, &parts); err != nil {
		return nil, err
	}

	for _, d := range visits {
		if d.outcome.NewObservation {
			queueObservation(&runs, &d.state)
		}
	}
	if err := sendBatch(ctx, tx, &runs); err != nil {
		return nil, err
	}

	for _, d := range visits {
		d.pointToVerdict()
		states.Queue(saveState, d.stateArgs()...)
		changes = append(changes, d.state.changeRows(d.oldList, d.outcome.Changes...)...)
	}
	return changes, sendBatch(ctx, tx, &states)
}

// queueParts stores the verdicts, read, documents and findings that are new.
func (d *decidedVisit) queueParts(statements *pgx.Batch, blobs *newBlobs) {
	e, v, o := &d.state, d.visit, d.outcome
	if o.Verdicts != nil {
		d.verdicts = queueVerdicts(statements, blobs, e, o.Verdicts.Periods, v.At, record.PurposeEndpoint, record.PurposeHop)
	}
	if o.NewRead {
		e.movedFrom, e.serverInfo = nil, blobs.add(v.Read.ServerInfo)
	}
	for _, update := range o.Documents {
		if update.Verdicts != nil {
			queueVerdicts(statements, blobs, e, update.Verdicts.Periods, v.At, record.Purpose(update.Kind))
		}
		if update.New != nil {
			queueDocument(statements, blobs, e, update.Kind, update.New, v.At)
		}
	}
	if d.standing != nil {
		d.standing.queueSave(statements, e)
	}
}

// pointToVerdict notes in the state which of its new verdicts decided the visit.
func (d *decidedVisit) pointToVerdict() {
	e, o := &d.state, d.outcome
	if o.Verdicts == nil {
		return
	}
	if e.verdictID = nil; len(d.verdicts) > 0 {
		e.verdictID = &d.verdicts[o.Verdicts.Deciding]
	}
	if o.Verdicts.Refuses {
		e.refusalID = e.verdictID
	} else if !o.State.Refused {
		e.refusalID = nil
	}
}

// changeRows ties changes to the endpoint, and those of its tools to the lists before and after.
func (e *state) changeRows(oldList *int64, changes ...*decide.Change) []changeRow {
	rows := make([]changeRow, len(changes))
	for i, c := range changes {
		rows[i] = changeRow{Change: c, serverID: e.serverID, endpointID: new(e.id)}
		switch c.Kind {
		case record.KindTools:
			rows[i].beforeList, rows[i].afterList = oldList, e.listID
		case record.KindBaseline:
			rows[i].afterList = e.listID
		}
	}
	return rows
}
