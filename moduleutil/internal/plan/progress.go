package plan

// Progress says whether the task that left its stamp on the target finished its work. It tells a rerun of an approved
// plan what the changes that it still finds are: work that is left, somebody else's drift, or a repetition. It is read
// only when the target carries that plan's stamp.
type Progress string

// The values of Progress.
const (
	// Unfinished means that the changes are the part of the work which is left. A rerun makes them.
	Unfinished Progress = ""
	// Failed is Unfinished after a write that the service reports as failed. Changes that were stored
	// for that write, as in a change set, cannot be used again, so a rerun stores them anew.
	Failed Progress = "failed"
	// Applied means that the work is complete. The task finds changes only because it would write on
	// every run, as a forced deployment does. A rerun writes nothing.
	Applied Progress = "applied"
	// Drifted means that the work was complete, and somebody has changed the target since without
	// replacing the stamp. A rerun is refused.
	Drifted Progress = "drifted"
)
