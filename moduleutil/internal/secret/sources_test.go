package secret

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/mask"
)

// passedOn returns the secrets that the run knows at once, and those that it gains if the task passes the data on.
func passedOn(s *Scope, data any) (atOnce, later []string) {
	atOnce = learnt(s)
	s.PassOnValues(data)
	return atOnce, learnt(s)[len(atOnce):]
}

func TestEachValueOfAVaultedDocumentIsSecret(t *testing.T) {
	var store Store
	store.AddDecrypted(parsed[Decrypted](t, `{"text": "the file", "documents": [{"a": "b", "c": {"d": ["e"]}}]}`))
	sent, _ := store.Share(Controller, "")
	assert.Equal(t, Named{{"", "the file"}, {"a", "b"}, {"d", "e"}}.secrets(), sent)
}

func TestWhatAPlaybookMarksOrAnsibleRegistersIsSecret(t *testing.T) {
	s := newScope()
	assert.Equal(t, []string{"shop"}, s.store.AddMarked([]any{"shop", placeholder, true}))
	s.store.AddRegistered([]string{"shop", "Zq8-9x"})
	assert.Equal(t, []string{"shop", "Zq8-9x"}, learnt(s))
	assert.Equal(t, "a/********/b", s.store.Masks().Text("a/shop/b", mask.InReview))
}

func TestTheEnvironmentsCredentialsAreSecretButForOrdinaryWords(t *testing.T) {
	s := newScope()
	s.store.AddEnvironment(map[string]string{"REGISTRY_PASSWORD": "Zq8-9x", "UNUSED_PASSWORD": "shop", "PWD": "/srv/app", "REGION": "north-1"})
	assert.Equal(t, []string{"Zq8-9x"}, learnt(s))
}

func TestAVariableIsSecretByItsName(t *testing.T) {
	for text, want := range map[string][2][]string{
		`{"path": ["db_password"], "value": "swordfish"}`:                         {{"swordfish"}},
		`{"path": ["kept_token", "stdout"], "value": "Zq8-9x"}`:                   {{"Zq8-9x"}},
		`{"path": ["db_passwords", "shop"], "value": "Zq8-9x"}`:                   {{"Zq8-9x"}},
		`{"path": ["db_passwords"], "value": {"shop": "Zq8-9x", "url": "web-1"}}`: {nil, {"Zq8-9x"}},
		`{"path": ["db_passwords"], "value": ["Zq8-9x", null]}`:                   {nil, {"Zq8-9x"}},
		`{"path": ["asked"], "value": {"a": ["web-1"]}, "private": true}`:         {{"web-1"}},
		`{"path": ["token"], "value": "Zq8-part-9x` + placeholder + `/x"}`:        {{"Zq8-part-9x"}},
		`{"path": ["host"]}`:                                      {},
		`{"path": ["tls_secret"], "value": "web-tls"}`:            {},
		`{"path": ["token_ttl"], "value": "3600s"}`:               {},
		`{"path": ["ssh_private_key"], "value": "~/.ssh/deploy"}`: {},
		`{"path": ["db_password"], "value": "$FROM_ELSEWHERE"}`:   {},
	} {
		s, reading := newScope(), parsed[Reading](t, text)
		s.Read(reading)
		atOnce, later := passedOn(s, reading.Value)
		assert.ElementsMatch(t, want[0], atOnce, text)
		assert.ElementsMatch(t, want[1], later, text)
	}
}

func TestALookupsNameTellsItsKind(t *testing.T) {
	for kind, names := range map[LookupKind][]string{
		Variables:  {"env", "ansible.builtin.vars"},
		Secrets:    {"ansible.builtin.password", "team_vault", "amazon.aws.secretsmanager_secret", "community.sops.sops", "community.general.tss"},
		Parameters: {"amazon.aws.ssm_parameter", "aws_ssm", "ansible.legacy.aws_ssm"},
		Objects:    {"kubernetes.core.k8s"},
		"":         {"ansible.builtin.file", "ansible.builtin.template", "my.own.environment"},
	} {
		for _, name := range names {
			assert.Equal(t, kind, KindOfLookup(name), name)
		}
	}
}

func TestALookupsTextIsSecretAndItsDataConfidential(t *testing.T) {
	const cluster = `[{"kind": "Secret", "metadata": {"name": "web-1"}, "data": {"pin": "WnE4LTl4"}}, {"kind": "ConfigMap", "data": {"a": "d2ViLTE="}}]`
	for text, want := range map[string][2][]string{
		`{"kind": "secrets", "values": ["Zq8-9x"]}`:                                              {{"Zq8-9x"}},
		`{"kind": "secrets", "values": ["a: Zq8-9x"], "documents": [{"a": "Zq8-9x"}]}`:           {{"a: Zq8-9x"}, {"Zq8-9x"}},
		`{"kind": "secrets", "values": [{"a": "Zq8-9x", "b": "root", "c": "other-1"}]}`:          {nil, {"Zq8-9x"}},
		`{"kind": "parameters", "values": ["Zq8-9x", "web-1"], "public": ["web-1"]}`:             {{"Zq8-9x"}},
		`{"kind": "parameters", "values": [{"a": "Zq8-9x", "b": "web-1"}], "public": ["web-1"]}`: {nil, {"Zq8-9x"}},
		`{"kind": "objects", "values": ` + cluster + `}`:                                         {{"Zq8-9x"}},
	} {
		s := newScope()
		s.LookedUp(parsed[Lookup](t, text))
		atOnce, later := passedOn(s, "Zq8-9x web-1 root")
		assert.ElementsMatch(t, want[0], atOnce, text)
		assert.ElementsMatch(t, want[1], later, text)
	}
}
