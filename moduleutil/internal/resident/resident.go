// Package resident spares a task the start of a shell and of a binary. A resident is a module's process that stays after
// its task, and runs the next one that would have started it in the very same way. The gate keeps them in a [Pool].
//
// A resident reads each task's arguments, and each answer of the gate, as a line of stdin. It ends when stdin does, so it
// ends with the gate, also at the far end of an SSH session. Each line that it prints begins with one of the marks below.
package resident

// Flag is the argument that makes a module's binary a resident.
const Flag = "--resident"

// Greeting is a resident's first line. Whatever comes before it is a login's banner.
const Greeting = "gantry.deploy is ready"

// The marks that begin a line. JSON follows each.
const (
	// Question is before a question for the gate. The task goes on when the answer comes.
	Question = '?'
	// Progress is before a line for the person who waits.
	Progress = '+'
	// Result is before a task's result, and LastResult before one after which the process ends.
	Result     = '='
	LastResult = '.'
	// Lost is the pool's own mark for a process that has ended without a result. It is before its status and stderr.
	Lost = '!'
)
