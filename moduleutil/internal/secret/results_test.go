package secret

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// reading returns the scope of a later task that reads a variable.
func reading(s *Scope, variable string) *Scope {
	later := s.store.NewScope()
	later.Read(Reading{Path: []string{variable}})
	return later
}

func TestWhatAnActionShowsToBeSecret(t *testing.T) {
	const (
		said   = `{"result": {"stdout": "Zq8-9x"}}`
		fact   = `{"result": {"ansible_facts": {"kept": "Zq8-9x"}}}`
		hidden = `{"result": {"invocation": {"module_args": {"name": "web-1", "value": "` + censored + `"}}}}`
		given  = `{"name": "web-1", "value": "Zq8-9x"}`
		object = `{"kind": "Secret", "metadata": {"name": "web-1"}, "data": {"pin": "WnE4LTl4"}}`
		ssm    = "community.aws.ssm_parameter"
	)
	one := []string{"Zq8-9x"}
	for name, c := range map[string]struct {
		action            Action
		arguments, ending string
		atOnce, later     []string
	}{
		"a plain result":      {Action{}, "", said, nil, nil},
		"under no_log":        {Action{NoLog: true}, "", said, nil, one},
		"an ordinary payload": {Action{NoLog: true}, "", `{"result": {"stdout": "root"}}`, nil, []string{"root"}},
		"what stands beside it": {
			Action{NoLog: true}, `{"name": "web-1"}`,
			`{"result": {"name": "web-1", "owner": "root", "id": "arn:x", "other": "Zq8-9x", "invocation": {"a": "web-1"}}}`, nil, one,
		},
		"a hidden prompt":       {Action{Module: "ansible.builtin.pause"}, `{"echo": "no"}`, said, nil, one},
		"a shown prompt":        {Action{Module: "ansible.builtin.pause"}, `{"echo": true}`, said, nil, nil},
		"a store's reader":      {Action{Module: "community.hashi_vault.vault_read"}, "", said, nil, one},
		"a store's manager":     {Action{Module: "community.aws.secretsmanager_secret"}, "", said, nil, nil},
		"a vault of backups":    {Action{Module: "amazon.aws.backup_vault_info"}, "", said, nil, nil},
		"a plain fact":          {Action{Module: setFact}, "", fact, nil, nil},
		"a fact under no_log":   {Action{Module: setFact, NoLog: true}, "", fact, one, one},
		"a gathered fact":       {Action{Module: "ansible.builtin.setup", NoLog: true}, "", fact, nil, one},
		"a mapping as a fact":   {Action{Module: setFact, NoLog: true}, "", `{"result": {"ansible_facts": {"kept": {"a": "root"}}}}`, nil, []string{"root"}},
		"a cluster's secret":    {Action{Module: "kubernetes.core.k8s_info"}, "", `{"result": {"resources": [` + object + `]}}`, one, nil},
		"a hidden option":       {Action{}, given, hidden, one, nil},
		"one of a builtin":      {Action{IsBuiltin: true}, given, hidden, nil, nil},
		"one of a stopped task": {Action{IsBuiltin: true}, given, `{"hidden_options": ["value"]}`, one, nil},
		"a registered option":   {Action{}, given, `{"registered": ["Zq8-9x"]}`, one, nil},
		"an option as JSON":     {Action{}, `{"a": {"b": "Zq8-9x"}}`, `{"result": {"invocation": {"module_args": {"a": "{\"b\": \"********\"}"}}}}`, one, nil},
		"a plain parameter":     {Action{Module: ssm}, given, hidden, nil, nil},
		"a secure parameter":    {Action{Module: ssm}, `{"type": "SecureString", "tags": {}, "value": "Zq8-9x"}`, hidden, one, nil},
	} {
		s := newScope()
		c.action.Arguments = parsed[map[string]any](t, cmp.Or(c.arguments, "{}"))
		if !strings.Contains(c.ending, "ansible_facts") {
			c.action.Registers = []string{"kept"}
		}
		s.End(c.action, parsed[Ending](t, c.ending))
		reading(s, "another").PassOnValues("Zq8-9x root")
		atOnce, later := passedOn(reading(s, "kept"), "Zq8-9x web-1 root arn:x")
		assert.ElementsMatch(t, c.atOnce, atOnce, name)
		assert.ElementsMatch(t, c.later, later, name)
	}
}

func TestAFactKeepsAValueConfidentialUntilATaskPassesItOn(t *testing.T) {
	s := newScope()
	s.End(Action{NoLog: true, Registers: []string{"said"}}, parsed[Ending](t, `{"result": {"a": "Zq8-9x", "b": "Zq8-name", "c": "web-1"}}`))
	facts := map[string]any{"copy": "Zq8-9x"}
	s, action := reading(s, "said"), Action{Task: "keep Zq8-name", Module: setFact, Arguments: facts}
	s.Begin(action)
	s.End(action, Ending{Result: map[string]any{"ansible_facts": facts}})
	assert.Equal(t, []string{"Zq8-name"}, learnt(s))
	reading(s, "copy").Begin(Action{Arguments: map[string]any{"cmd": "echo Zq8-9x web-1"}})
	assert.Equal(t, []string{"Zq8-name", "Zq8-9x"}, learnt(s))
}

func TestAnObjectsIdentityStaysReadableUnderNoLog(t *testing.T) {
	s := newScope()
	for _, facts := range []string{
		`{"found": {"kind": "Secret", "metadata": {"name": "db-login", "labels": {"team": "shop-1"}}, "data": {"a": "Zq8-9x"}}}`, `{"its_name": "db-login"}`,
	} {
		s.End(Action{Module: setFact, NoLog: true}, Ending{Result: map[string]any{"ansible_facts": parsed[any](t, facts)}})
	}
	reading(s, "found").PassOn(AsJSON("Secret db-login shop-1 Zq8-9x"))
	assert.Equal(t, []string{"Zq8-9x"}, learnt(s))
}
