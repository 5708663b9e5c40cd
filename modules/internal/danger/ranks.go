package danger

// A playbook's plan lists the dangers of all services together, so they share one scale for each risk.

// The ranks of [moduleutil.Data], the worst first.
const (
	RankNamespace = iota
	RankObjectsOfKind
	RankStack
	RankStore
	RankSecret
	// RankExpiry is for data that a shorter retention will delete.
	RankExpiry
	RankSchemaFields
	RankPossibleLoss
	// RankKept is for a store that is replaced or removed, and whose data is kept apart from it.
	RankKept
	RankBackups
	RankProtection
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
	RankEncryption
	// RankOrdinaryRights is for any other right that an existing resource gains.
	RankOrdinaryRights
	// RankNewResourceRights is for the ordinary rights of a resource that is added.
	RankNewResourceRights
)

// The ranks of [moduleutil.Outage], the worst first. All come before [moduleutil.GeneralDangers].
const (
	RankStopped = iota
	RankPartlyStopped
	RankMajorVersion
	RankCapacity
	RankAvailability
	// RankUnjudged is for a removal of a kind that no table has.
	RankUnjudged
)
