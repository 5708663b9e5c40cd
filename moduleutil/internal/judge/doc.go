// Package judge decides what an approved plan allows. It is pure: each function is given the plan, what the
// run has done so far and what a task is about to do, and it makes no call, keeps no state and reads no clock.
//
// Two questions are asked of each task of Gantry's. [Case.State] tells the [State] of its target, and
// [Case.Within] tells whether its changes are among the approved ones. [History.Decide] puts the two
// together in a [Verdict]. A task of another collection has no state to tell, and is held to its arguments.
//
// The package also makes the entries of a plan, since how a value is pinned and how it is compared must agree.
package judge
