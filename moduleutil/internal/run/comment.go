package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/view"
)

// A CommentRequest holds the arguments of the filter plan_markdown, which renders plans as a Markdown comment.
type CommentRequest struct {
	// Given is a plan file's content or its artifact, or holds the plans of single tasks. The order of its keys is that of the comment.
	Given json.RawMessage `json:"given"`
	// Limit is the comment's maximum size, or 0 for the default.
	Limit int `json:"limit"`
}

func comment(migration planfile.Migration, request CommentRequest) (string, error) {
	var content map[string]any
	limit := cmp.Or(request.Limit, view.CommentLimit)
	if plain.Unmarshal(request.Given, &content) != nil || content["kind"] != planfile.Kind {
		plans, err := plansIn(request.Given, "")
		if err != nil {
			return "", fmt.Errorf("plan_markdown: %w", err)
		}
		return view.ResultsComment(plans, limit)
	}
	content, err := planfile.Unpack(content)
	if err != nil {
		return "", fmt.Errorf("plan_markdown: the plan %w", err)
	}
	file, err := migration.Decode(content)
	if err != nil {
		return "", fmt.Errorf("plan_markdown: the plan %w", err)
	}
	return view.Comment(file, limit)
}

// plansIn finds the plans in a plan, a task's result, a list of these, or a mapping from titles to these.
func plansIn(given json.RawMessage, title string) (plans []view.Titled, err error) {
	keys, items, isContainer := membersOf(given)
	member := func(key string) json.RawMessage {
		if at := slices.Index(keys, key); at >= 0 && string(items[at]) != "null" {
			return items[at]
		}
		return nil
	}
	switch {
	case !isContainer:
		return nil, fmt.Errorf("%s is neither a plan nor a task's result", cmp.Or(title, "the input"))
	case member("digest") != nil && member("summary") != nil && member("settings") != nil && member("changes") != nil:
		plans = []view.Titled{{Title: title}}
		return plans, plain.Unmarshal(given, &plans[0].Plan)
	case member("changed") == nil && member("skipped") == nil:
	case member("plan") != nil:
		plans, err = plansIn(member("plan"), title)
		for i := range plans {
			plans[i].HasFailed = string(member("failed")) == "true"
		}
		return plans, err
	case member("results") != nil:
		return plansIn(member("results"), title)
	case string(member("skipped")) == "true":
		return nil, nil
	default: // Leaving it out would show reviewers less than will run.
		return nil, fmt.Errorf("%s has no plan; did its task fail?", cmp.Or(title, "a result"))
	}
	for i, item := range items {
		inner := title
		if keys != nil {
			inner = strings.TrimPrefix(title+" / "+keys[i], " / ")
		}
		found, err := plansIn(item, inner)
		if err != nil {
			return nil, err
		}
		plans = append(plans, found...)
	}
	return plans, nil
}

// membersOf returns the items of a JSON array, or the keys and values of an object in their order. The text
// has been decoded once, so it is valid.
func membersOf(data json.RawMessage) (keys []string, items []json.RawMessage, isContainer bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	opening, _ := decoder.Token()
	_, isContainer = opening.(json.Delim)
	for isContainer && decoder.More() {
		if opening == json.Delim('{') {
			key, _ := decoder.Token()
			keys = append(keys, key.(string))
		}
		items = append(items, nil)
		_ = decoder.Decode(&items[len(items)-1])
	}
	return keys, items, isContainer
}
