// Package controller is the part of a playbook's plan that belongs to no single task. The launcher asks
// for it on Ansible's controller: to assemble the plan, to hold an apply to it, and to show it.
package controller

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/playbook"
	"gantry.deploy/moduleutil/internal/view"
)

// A request holds what any of the commands needs.
type request struct {
	Command string       `json:"command"`
	Log     planfile.Log `json:"log"`
	// Plan is the content of a plan file, of any format.
	Plan    *planfile.File `json:"plan"`
	Results []view.Titled  `json:"results"`
	MaxAge  string         `json:"max_age"`
	Limit   int            `json:"limit"`
	// Task is one of another collection that is about to run.
	Task playbook.Seen `json:"task"`
	// Names are those of variables that a playbook has read.
	Names []string `json:"names"`
}

// Serve answers one request on stdin and exits, if the program was started with --controller. Otherwise
// it returns. A binary calls it before moduleutil.Main.
func Serve() {
	if len(os.Args) != 2 || os.Args[1] != "--controller" {
		return
	}
	answer, err := serve(os.Stdin)
	if err != nil {
		answer = map[string]any{"failed": true, "msg": err.Error()}
	}
	if json.NewEncoder(os.Stdout).Encode(answer) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(input io.Reader) (any, error) {
	var r request
	data, err := io.ReadAll(input)
	if err == nil {
		err = plain.Unmarshal(data, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("the plan is not as gantry.deploy writes it: %w", err)
	}
	switch r.Command {
	case "assemble":
		file := planfile.Assemble(r.Log)
		comment, err := view.Comment(&file, view.CommentLimit)
		return map[string]any{"plan": file, "comment": comment, "page": view.Page(&file)}, err
	case "age":
		return struct{}{}, r.Plan.CheckAge(r.MaxAge, time.Now())
	case "preflight":
		return map[string]any{"refusals": r.Plan.Preflight(r.Log)}, nil
	case "admit":
		step, refusal := r.Plan.Admit(r.Log, r.Task)
		return map[string]any{"step": step, "refusal": refusal}, nil
	case "credentials":
		return credentials(r.Names), nil
	case "recap":
		return r.Plan.Recap(r.Log), nil
	case "comment":
		text, err := comment(r)
		return map[string]any{"comment": text}, err
	}
	return nil, fmt.Errorf("there is no command %q", r.Command)
}

func comment(r request) (string, error) {
	if r.Plan == nil {
		return view.ResultsComment(r.Results, r.Limit)
	}
	if r.Plan.Dangers == nil {
		r.Plan.Judge(nil)
	}
	return view.Comment(r.Plan, r.Limit)
}

// credentials holds each name that is a credential's, with a pattern for the values that are none even so.
func credentials(names []string) map[string]any {
	exempt := map[string]string{}
	for _, name := range names {
		if pattern, isCredential := mask.ExemptValues(name); isCredential {
			exempt[name] = pattern
		}
	}
	return map[string]any{"exempt": exempt}
}

// Vocabulary returns the patterns with which the launcher picks the names that are worth asking about.
func Vocabulary() map[string]string {
	return map[string]string{"credential_hint": mask.HintPattern, "ordinary": mask.OrdinaryPattern}
}
