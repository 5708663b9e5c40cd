package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/unknown"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// stores matches the full names of the lookups and modules that read a secret store or generate a password.
	stores = lazy(`secret|vault|password|credential|access_token|random_string|bitwarden|conjur|credstash|cyberark|keepass|keeper` +
		`|keyring|lastpass|revbitspss|sops|systemd_creds|\.(dsv|tss)$`)
	parameterStore = lazy(`\.aws\.(ssm_parameter|aws_ssm)$|^(ansible\.\w+\.)?aws_ssm$`)
)

// A Decrypted is a text that Ansible Vault has decrypted.
type Decrypted struct {
	Text string `json:"text"`
	// Documents holds the text as Ansible's own parsers read it, if it is a file of variables.
	Documents []any `json:"documents"`
}

// AddDecrypted adds a vaulted text as a secret, and each value in it.
func (s *Store) AddDecrypted(d Decrypted) {
	s.Add(Controller, append([]mask.Secret{{Value: d.Text}}, textsIn("", d.Documents)...)...)
}

// AddMarked adds as secrets the values in data that a playbook has passed through the filter secret, and returns them.
func (s *Store) AddMarked(data any) (values []string) {
	for _, text := range textsIn("", data) {
		if !unknown.Begins(text.Value) {
			s.Add(Controller, mask.Secret{Value: text.Value, Distinctive: true})
			values = append(values, text.Value)
		}
	}
	return values
}

// AddRegistered adds the secrets that Ansible itself has registered, such as those of the lookup password.
func (s *Store) AddRegistered(values []string) {
	for _, value := range values {
		if !slices.ContainsFunc(s.secrets, func(secret stored) bool { return secret.Value == value }) {
			s.Add(Controller, mask.Secret{Value: value})
		}
	}
}

// AddEnvironment adds the credentials among the controller's environment variables. It leaves out ordinary words, which
// count only once a playbook reads them.
func (s *Store) AddEnvironment(environment map[string]string) {
	for name, value := range environment {
		if !mask.IsOrdinary(value) {
			s.addAround(credentialsAmong([]mask.Secret{{Name: name, Value: value}})...)
		}
	}
}

// A Reading is a variable, attribute or item that a template has read.
type Reading struct {
	// Path ends with the name that was read. The names of the enclosing values come before it, as far back as one of
	// them may be the name of a credential.
	Path []string `json:"path"`
	// Value is sent only if the path may be a credential's. Of a list or a mapping, it has only the top level.
	Value any `json:"value"`
	// IsPrivate marks the variable of a private prompt, which is secret also where -e has given it. Value is then whole.
	IsPrivate bool `json:"private"`
}

// Read brings the confidential values of a variable that the task has read within its reach. It adds the value as a
// secret if it is a credential by its name, or the answer to a private prompt.
func (s *Scope) Read(r Reading) {
	for _, secret := range s.store.confided[r.Path[len(r.Path)-1]] {
		s.reach[secret.Value] = secret
	}
	if r.IsPrivate {
		s.store.addAround(unnamed(textsIn("", r.Value))...)
	}
	name := r.Path[0]
	for _, inner := range r.Path[1:] {
		if !slices.Contains(payloads, inner) {
			name += "." + inner
		}
	}
	// A loop reads the items of a list or a mapping under another name, so they come within reach now.
	switch value := r.Value.(type) {
	case map[string]any:
		for key, item := range value {
			s.bringWithinReach(credentialsAmong(textsIn(name+"."+key, item))...)
		}
	case []any:
		s.bringWithinReach(credentialsAmong(textsIn(name, value))...)
	default:
		s.store.addAround(credentialsAmong(textsIn(name, value))...)
	}
}

// A LookupKind classifies a lookup plugin by where its values come from, which decides which of them are secret.
type LookupKind string

// The kinds of lookup. Any other gives nothing that is secret by itself.
const (
	// Variables is a lookup that reads variables by name: env or vars.
	Variables LookupKind = "variables"
	// Secrets reads a secret store or generates a password.
	Secrets LookupKind = "secrets"
	// Parameters reads Parameter Store, which says of each value whether it is secret.
	Parameters LookupKind = "parameters"
	// Objects reads a cluster, or builds objects for one.
	Objects LookupKind = "objects"
)

// KindOfLookup returns the kind of the lookup with that full name, or "".
func KindOfLookup(name string) LookupKind {
	switch short := name[strings.LastIndex(name, ".")+1:]; {
	case short == "env" || short == "vars":
		return Variables
	case parameterStore().MatchString(name):
		return Parameters
	case stores().MatchString(name):
		return Secrets
	case strings.Contains(name, "k8s") || short == "kustomize":
		return Objects
	}
	return ""
}

// A Lookup is what a lookup of a store or a cluster has returned.
type Lookup struct {
	Kind   LookupKind `json:"kind"`
	Values []any      `json:"values"`
	// Documents holds the parsed form of those values that are secret texts in JSON or YAML.
	Documents []any `json:"documents"`
	// Public holds the values that the store says are no secrets.
	Public []string `json:"public"`
}

// LookedUp records the secret and the confidential values among those that a lookup has returned.
func (s *Scope) LookedUp(l Lookup) {
	if l.Kind == Objects {
		s.store.addAround(mask.SecretData([]any{l.Values, l.Documents})...)
		return
	}
	isPublic := func(secret mask.Secret) bool { return slices.Contains(l.Public, secret.Value) }
	s.bringWithinReach(slices.DeleteFunc(givenValues(l.Values, nil), isPublic)...)
	for _, value := range l.Values {
		if text, isText := value.(string); isText && !slices.Contains(l.Public, text) {
			s.store.addAround(mask.Secret{Value: text})
		}
	}
	s.bringWithinReach(textsIn("", l.Documents)...)
}
