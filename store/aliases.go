package store

import (
	"github.com/mcpmonitor/mcp-monitor/record"
)

// The vocabulary is that of package record, where it is described.
type (
	Status      = record.Status
	Kind        = record.Kind
	Change      = record.Change
	Visit       = record.Visit
	Read        = record.Read
	CardSearch  = record.CardSearch
	Purpose     = record.Purpose
	RobotsFile  = record.RobotsFile
	Verdict     = record.Verdict
	Pace        = record.Pace
	Next        = record.Next
	History     = record.History
	Endpoint    = record.Endpoint
	CardSummary = record.CardSummary
	Server      = record.Server
)

// The constants of package record.
const (
	StatusOK                = record.StatusOK
	StatusRobotsDisallowed  = record.StatusRobotsDisallowed
	StatusRobotsUnreachable = record.StatusRobotsUnreachable
	StatusAuthRequired      = record.StatusAuthRequired
	StatusPaymentRequired   = record.StatusPaymentRequired
	StatusRateLimited       = record.StatusRateLimited
	StatusBlocked           = record.StatusBlocked
	StatusUnreachable       = record.StatusUnreachable
	StatusHTTPError         = record.StatusHTTPError
	StatusProtocolError     = record.StatusProtocolError
	StatusTooLarge          = record.StatusTooLarge
	StatusTemplatedURL      = record.StatusTemplatedURL
	StatusInvalidURL        = record.StatusInvalidURL
	StatusPrivateAddress    = record.StatusPrivateAddress
	StatusExcluded          = record.StatusExcluded
	StatusPending           = record.StatusPending
	StatusDelisted          = record.StatusDelisted
	KindListed              = record.KindListed
	KindDelisted            = record.KindDelisted
	KindRegistry            = record.KindRegistry
	KindBaseline            = record.KindBaseline
	KindTools               = record.KindTools
	KindInstructions        = record.KindInstructions
	KindCard                = record.KindCard
	KindRobots              = record.KindRobots
	KindStatus              = record.KindStatus
	PurposeEndpoint         = record.PurposeEndpoint
	PurposeHop              = record.PurposeHop
	PurposeCard             = record.PurposeCard
	PaceSweep               = record.PaceSweep
	PaceSoon                = record.PaceSoon
	PaceRest                = record.PaceRest
)

// Statuses is [record.Statuses].
func Statuses() []Status { return record.Statuses() }

// Kinds is [record.Kinds].
func Kinds() []Kind { return record.Kinds() }
