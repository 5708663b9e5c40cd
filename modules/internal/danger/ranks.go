package danger

// A playbook's plan lists the dangers of all services together, so they share one scale for each risk.

// The ranks of [moduleutil.Data], the worst first.
const (
	RankNamespace = iota
	RankObjectsOfKind
	RankStack
	RankStore
	RankSecret
	RankSchemaFields
	RankPossibleLoss
	RankEmptyContainer
)

// The ranks of [moduleutil.Access], the worst first.
const (
	// RankAllRights is for a right to do anything, or to act on anything.
	RankAllRights = iota
	// RankEscalation is for a right with which its holder can obtain others.
	RankEscalation
	RankOpenRule
	RankOpenGroup
	RankPublic
	RankPublicBucket
	RankPrivileged
	RankCapabilities
	RankHostFiles
	RankWebhook
	RankNetworkPolicy
	RankExternalService
	RankIngress
	RankAggregation
	RankOtherRole
	// RankOrdinaryRights is for any other right that an existing resource gains.
	RankOrdinaryRights
	// RankNewResourceRights is for the ordinary rights of a resource that is added.
	RankNewResourceRights
)

// The ranks of [moduleutil.Outage], the worst first. Both come before [moduleutil.GeneralDangers].
const (
	RankStopped = iota
	RankPartlyStopped
)
