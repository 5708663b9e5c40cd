package api

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// A key ends with the account, since a playbook often deploys the same names to several.
const accountSeparator = "@"

func (c *Client) keyOf(kind, name string) string {
	return "ecs/" + c.Conn.Config.Region + "/" + kind + "/" + name
}

// Remember tells the later tasks of a check run how this one would have left a resource. Call it
// after [Client.Apply]. The state must be a struct that could be a module's options, which is how
// the SDK's unions and documents survive the trip.
func (c *Client) Remember(kind, name string, state any) {
	c.Task.Remember(c.keyOf(kind, name)+accountSeparator+c.knownAccount(),
		map[string]any{"state": moduleutil.Encode(state, moduleutil.SnakeCase)})
}

// Recall returns the state in which an earlier task of this check run would have left a resource,
// or nil if none would have changed it.
func Recall[T any](ctx context.Context, c *Client, kind, name string) (*T, error) {
	prefix := c.keyOf(kind, name) + accountSeparator
	keys := c.Task.Remembered(prefix)
	if len(keys) == 0 {
		return nil, nil
	}
	account, err := c.findAccount(ctx)
	if err != nil {
		return nil, err
	}
	at := slices.Index(keys, prefix+account)
	if at < 0 && (account == "" || keys[0] == prefix) {
		at = 0 // One of the two tasks could not tell its account.
	}
	var fact map[string]any
	if at < 0 || !c.Task.Recall(keys[at], &fact) {
		return nil, nil
	}
	recalled, err := moduleutil.Parse[struct{ State *T }](&moduleutil.Task{}, fact)
	if err != nil {
		c.Task.Warnf("This plan leaves out what an earlier task does to %s %s: %v", kind, name, err)
		return nil, nil
	}
	return recalled.State, nil
}

// Remembered returns what follows the prefix in each name for which [Recall] may have a state.
func (c *Client) Remembered(kind, prefix string) []string {
	var names []string
	for _, key := range c.Task.Remembered(c.keyOf(kind, prefix)) {
		names = append(names, key[len(c.keyOf(kind, prefix)):strings.LastIndex(key, accountSeparator)])
	}
	return slices.Compact(names)
}

// AddUnless returns the action for a resource that was not found. One whose name is known only
// after apply could not be looked for, and may be there by then.
func AddUnless(isUnknown bool) moduleutil.Action {
	if isUnknown {
		return moduleutil.Unknown
	}
	return moduleutil.Add
}
