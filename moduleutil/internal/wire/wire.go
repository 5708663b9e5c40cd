// Package wire holds the messages between a module and the gate. The gate sends a [Briefing] with the task's
// arguments. The module may then ask [Question]s, and ends with a [Report].
//
// Both ends come from one release, so nothing here is a stored format.
package wire

import (
	"encoding/json"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/receipt"
)

// A Briefing is what the gate tells a module before it starts. A relayed task with nothing to change
// needs no more, so it takes no second command.
type Briefing struct {
	Key
	// Socket is the gate's address, for a module that can reach it. For any other, Relay names a socket that the
	// module opens in its cache folder, and through which the launcher carries each question and answer.
	Socket, Relay string `json:",omitempty"`
	// IsJob marks a task under async, whose result the launcher does not see.
	IsJob bool `json:",omitempty"`
	// Pass identifies the real run of an apply, in which jobs leave their reports for later tasks. It is empty in any other.
	Pass string `json:",omitempty"`

	// IsGated tells that the run writes or applies a plan, and IsFollowed that later tasks learn what this one did.
	IsGated, IsFollowed bool `json:",omitempty"`
	// PlanID is the ID of the approved plan that the task must follow, if there is one.
	PlanID string `json:",omitempty"`
	// Nonce goes into each placeholder of a preflight. Whatever a playbook computes from one then differs from the plan.
	Nonce string `json:",omitempty"`
	// Undo is set if the module is to take an earlier task's changes back. KeepsLogin tells that this task may be undone so.
	Undo       *Undo `json:",omitempty"`
	KeepsLogin bool  `json:",omitempty"`
	// IsReplay tells that the task runs only so that an undo learns how it connects.
	IsReplay bool `json:",omitempty"`
	// HasEntry tells that the approved plan has an entry of this task's name and host.
	HasEntry bool `json:",omitempty"`
	// MustOnlyCheck puts a task in check mode in spite of its check_mode: false.
	MustOnlyCheck bool `json:",omitempty"`
	// FollowsUnseenChanges tells that an earlier task of a check may have changed something that no prediction shows.
	FollowsUnseenChanges bool `json:",omitempty"`
	// IsRescue marks a task in a rescue of a gated run. Written then lists the targets that the plan has written to.
	IsRescue bool          `json:",omitempty"`
	Written  []plan.Target `json:",omitempty"`
	// Modified lists what the plan has changed in the resources that have keys, also only for a rescue.
	Modified []judge.Modification `json:",omitempty"`
	// Index is nil for a module that can reach the gate. It asks for it when it needs it, which keeps the arguments
	// of a long run's tasks from growing.
	Index *Index `json:",omitempty"`

	// Secrets are those of the run that this machine may know.
	Secrets []mask.Secret `json:",omitempty"`
	// Files are those that earlier tasks would have written on this machine.
	Files []overlay.File `json:",omitempty"`
	// Uploads holds what earlier tasks would have put in S3, as far as the task's arguments may name it.
	Uploads map[string]overlay.File `json:",omitempty"`
	// Cache holds what the same user's earlier tasks on this machine have cached.
	Cache map[string]string `json:",omitempty"`
}

// An Undo is what a module is told of the task whose changes it is to take back. Its fields are those of the task's
// [receipt.Record] and [receipt.Origin].
type Undo struct {
	Target        plan.Target
	Before, After plan.Version
	Resources     []receipt.Resource `json:",omitempty"`
	Facts         json.RawMessage
	Values        map[string]json.RawMessage `json:",omitempty"`
	// Writer is the stamp that the task wrote under, and Login holds the files that it connected with.
	Writer string
	Login  []overlay.File `json:",omitempty"`
	// Masked holds the paths of the fields that the task's entry has masked.
	Masked []string `json:",omitempty"`
	// Remaining holds the targets that later tasks have written, and that have not gone back.
	Remaining []plan.Target `json:",omitempty"`
}

// An Index lists what the gate knows about, so that a module asks only where there is an answer.
type Index struct {
	// Targets holds the target of each approved entry, with only its kind, name and namespace.
	Targets []plan.Target `json:",omitempty"`
	// Names holds, by kind, the sorted names of the resources that earlier tasks of a check run have predicted.
	Names map[string][]string `json:",omitempty"`
	// Placeholders lists the placeholders that earlier tasks have given for their outputs.
	Placeholders []string `json:",omitempty"`
}

// A Question is a module's request to the gate. It asks for one thing: the index, earlier tasks' predictions, the
// changes that have been made, or a review.
type Question struct {
	Index bool `json:",omitempty"`
	// Recall asks for the predictions of the resources with that kind and name.
	Recall *plan.Target `json:",omitempty"`
	// Found asks which of these resources have had their approved change made.
	Found  *judge.Proposal `json:",omitempty"`
	Review *Review         `json:",omitempty"`
	// JobReports holds the sealed reports that async jobs have left on the module's machine.
	JobReports []string `json:",omitempty"`
}

// A Review asks for a task's plan to be added to the playbook's, or judged by the approved one.
type Review struct {
	Proposal judge.Proposal
	// Basis is set if the gate is to make the proposal's digest. It has then done so once for the preflight and the run.
	Basis *plan.Basis `json:",omitempty"`
	// Refusal is why the task's own deny or expect_plan forbids the plan, if one does.
	Refusal string        `json:",omitempty"`
	Drift   []plan.Change `json:",omitempty"`
	// Origin is nil if the changes cannot be taken back. OriginSecrets holds its withheld values.
	Origin        *receipt.Origin            `json:",omitempty"`
	OriginSecrets map[string]json.RawMessage `json:",omitempty"`
	// Stays is as in [plan.Origin].
	Stays []string `json:",omitempty"`
	// Login is as in the [Report], which a module that is killed never sends.
	Login []overlay.File `json:",omitempty"`
}

// An Answer is the gate's reply to a question.
type Answer struct {
	Index *Index `json:",omitempty"`
	// Predictions answers a recall, and may cover other names of the kind too. Those of one name are in order.
	Predictions map[string][]Prediction `json:",omitempty"`
	// Made holds the keys of the found resources whose approved change has been made.
	Made []string `json:",omitempty"`

	Ruling judge.Ruling `json:",omitempty"`
	// Reason tells why the judge refuses the task, and Fault why the task cannot be judged at all.
	Reason, Fault string `json:",omitempty"`
	// Digest is the proposal's.
	Digest string `json:",omitempty"`
	// Stamp is what the task's writes must leave on their target.
	Stamp string `json:",omitempty"`
	// Traces holds those that earlier attempts at the task have left.
	Traces []receipt.Resource `json:",omitempty"`

	// Wait tells that another task is writing to the target. The module asks again.
	Wait bool `json:",omitempty"`
	// ReadAgain tells that another task has written to the target since this one began to read it. The module
	// starts over, with the new Index.
	ReadAgain bool `json:",omitempty"`
}

// A Prediction is the state in which a task of a check run would have left one resource.
type Prediction struct {
	// Target names the resource, and tells its account or cluster.
	Target plan.Target
	// State is null for a resource that would be deleted.
	State json.RawMessage
	// IsPrivate tells that State holds secrets, and is for tasks on the same machine. Others get Masked, if there is one.
	IsPrivate bool            `json:",omitempty"`
	Masked    json.RawMessage `json:",omitempty"`
}

// Created returns the target of a [Prediction] which only says that a resource of some kind would be created.
func Created(kind, name string) plan.Target {
	return plan.Target{Kind: "created resource", Name: kind + " " + name}
}

// A Report is what a module tells the gate when it ends.
type Report struct {
	// Review is set if the task had nothing to change. Such a review needs no answer, so it is sent with the report.
	Review *Review `json:",omitempty"`
	Failed bool    `json:",omitempty"`
	// HasUnknownOption tells that the task failed on an option that the module does not have, which no change by an
	// earlier task could mend.
	HasUnknownOption bool     `json:",omitempty"`
	Warnings         []string `json:",omitempty"`

	// Outputs holds the task's outputs by key. For one that it could not tell, it is the placeholder.
	Outputs map[string]string `json:",omitempty"`
	// UnknownKeys lists the keys of the task's result whose values a check cannot tell.
	UnknownKeys []string `json:",omitempty"`
	// Assigned holds the values that the task found a server to have assigned, or their placeholders, by name.
	Assigned    map[string][]string `json:",omitempty"`
	Predictions []Prediction        `json:",omitempty"`
	// Left is the target's version after the task's write. It is zero unless the module reports it.
	Left plan.Version `json:",omitzero"`
	// Traces holds the same for each resource without a stamp, and HasWritten tells whether there was any write.
	Traces     []receipt.Resource `json:",omitempty"`
	HasWritten bool               `json:",omitempty"`
	// Message is why the task failed.
	Message string `json:",omitempty"`
	// Kept and Unrestored are as in [receipt.Undo].
	Kept, Unrestored []string `json:",omitempty"`
	// Login holds the files that an undo of the task needs in order to connect.
	Login []overlay.File `json:",omitempty"`

	// Secrets holds the secrets that the task found, which the rest of the run then masks too.
	Secrets []mask.Secret `json:",omitempty"`
	// Files are those that the task would have written.
	Files []overlay.File    `json:",omitempty"`
	Cache map[string]string `json:",omitempty"`
}
