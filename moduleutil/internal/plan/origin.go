package plan

// An Origin is what an undo needs in order to take a plan's changes back. The gate gets it before the first write, so
// it is there even if the run is killed. Both fields may hold anything that encodes as JSON.
//
// A receipt stores it, so later releases must read what this one writes.
type Origin struct {
	// Facts holds names, IDs and revisions, and none of the user's values. A receipt always has it.
	Facts any
	// Values holds the earlier values that the service will not remember, each under a name that a reviewer understands,
	// such as "Secret db". A receipt leaves out one that is [Sensitive], holds a secret or is under no_log. Only an
	// undo within the same run then has it.
	Values map[string]any
	// Stays tells the reviewer what an undo will leave, where that belongs to no [Change]. Each is a sentence with no value in it.
	Stays []string
}
