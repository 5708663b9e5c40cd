package run

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
)

// programs lists the modules of ansible-core that can reach an account or a cluster. Any module of another collection may.
var programs = []string{builtin + "command", builtin + "expect", builtin + "raw", builtin + "script", builtin + "shell"}

// A login says how the tasks of other collections log in to one kind of place.
type login struct {
	kind judge.PlaceKind
	// module is the one of ours that tells where such a login leads, and binary is where that module is.
	binary, module string
	// collections lists those whose modules all log in there.
	collections []string
	// options holds the options that are passed on, each with the other names that modules have for it.
	options map[string][]string
	// telling lists the options that show such a login in a module of any collection.
	telling []string
	// variables matches the environment variables that lead to such a login, and programs those that find one without any.
	variables, programs *regexp.Regexp
}

var logins = []login{accountLogin, clusterLogin}

var (
	accountLogin = login{
		kind: judge.Account, binary: "cfn_changeset", module: "aws_place",
		collections: []string{"amazon.aws.", "amazon.cloud.", "community.aws."},
		options: map[string][]string{
			"access_key":    {"aws_access_key", "aws_access_key_id", "ec2_access_key"},
			"secret_key":    {"aws_secret_key", "aws_secret_access_key", "ec2_secret_key"},
			"session_token": {"aws_session_token", "security_token", "aws_security_token", "access_token"},
			"profile":       {"aws_profile"},
			"region":        {"aws_region", "ec2_region"},
			"endpoint_url":  {"aws_endpoint_url", "ec2_url", "s3_url"},
			"aws_ca_bundle": nil, "validate_certs": nil,
		},
		telling:   []string{"profile", "aws_profile", "aws_access_key", "aws_access_key_id"},
		variables: regexp.MustCompile(`^AWS_((DEFAULT_)?PROFILE|ACCESS_KEY(_ID)?|ROLE_ARN|(CONFIG|SHARED_CREDENTIALS)_FILE|CONTAINER_.*)$`),
		programs:  regexp.MustCompile(`\b(aws|cdk|eksctl|sam)\b`),
	}
	clusterLogin = login{
		kind: judge.Cluster, binary: "k8s", module: "cluster_place",
		collections: []string{"kubernetes.core.", "community.kubernetes.", "community.okd.", "redhat.openshift.", "kubevirt.core."},
		options: map[string][]string{
			"kubeconfig":     {"kubeconfig_path"},
			"context":        {"kube_context"},
			"ca_cert":        {"ssl_ca_cert"},
			"client_cert":    {"cert_file"},
			"client_key":     {"key_file"},
			"validate_certs": {"verify_ssl"},
			"host":           nil, "api_key": nil, "username": nil, "password": nil, "proxy": nil,
		},
		telling:   []string{"kubeconfig", "kubeconfig_path"},
		variables: regexp.MustCompile(`^(KUBECONFIG|K8S_AUTH_.*|HELM_KUBE.*)$`),
		programs:  regexp.MustCompile(`\b(flux|helm|helmfile|istioctl|kubectl|oc)\b`),
	}
)

// A Locator asks Python to run the module that finds out which AWS account or cluster an action's credentials lead to.
// It runs on the action's machine, and as its user.
type Locator struct {
	Key       string         `json:"key"`
	Binary    string         `json:"binary"`
	Arguments map[string]any `json:"arguments"`
}

// locators finds the action's logins, and returns those that have yet to be located. One answer serves all the
// tasks that log in alike, until a task may have changed the files that logins read.
func (s *Session) locators() []Locator {
	p, a, wanted := s.run.pass, s.action, []Locator{}
	if a.IsBuiltin && !slices.Contains(programs, a.Module) {
		return wanted
	}
	environment := map[string]string{}
	given, _ := a.listed.Keywords["environment"].(map[string]any)
	for name, value := range given {
		environment[name] = plain.Text(value)
	}
	writes := len(p.files)
	for _, task := range p.others {
		if isReal := !p.IsCheck && strings.HasPrefix(task.Module, builtin); (task.Status == planfile.Ran || isReal) && task.MayChange() {
			writes++
		}
	}
	a.logins = map[judge.PlaceKind]string{}
	for _, l := range logins {
		if !l.isUsedBy(a, environment) && (a.Machine != secret.Controller || !s.run.mayInherit(l)) {
			continue
		}
		arguments := l.argumentsOf(a, environment)
		key := secret.AsJSON([]any{a.Machine, a.User, arguments, writes})
		a.logins[l.kind] = key
		if unknown.Any(arguments) { // Where an unknown login leads is unknown too.
			p.places[key] = plan.Target{Login: unknown.Bare}
		}
		if _, isLocated := p.places[key]; !isLocated {
			wanted = append(wanted, Locator{key, l.binary, arguments})
		}
	}
	return wanted
}

// serves reports whether the module is of a collection whose modules all log in there.
func (l login) serves(module string) bool {
	return slices.ContainsFunc(l.collections, func(prefix string) bool { return strings.HasPrefix(module, prefix) })
}

// isClient reports whether the action's own options are those of the login.
func (l login) isClient(a *action) bool {
	return l.serves(a.Module) ||
		slices.ContainsFunc(l.telling, func(option string) bool { return plain.Text(a.listed.Arguments[option]) != "" })
}

// isUsedBy reports whether the action itself shows such a login. Only then is another machine asked, since that takes a binary there.
func (l login) isUsedBy(a *action, environment map[string]string) bool {
	return l.isClient(a) || l.isSetIn(environment) ||
		slices.Contains(programs, a.Module) && l.programs.MatchString(fmt.Sprint(slices.Collect(maps.Values(a.listed.Arguments))))
}

func (l login) isSetIn(environment map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(environment)), l.variables.MatchString)
}

// mayInherit reports whether any task on the controller may have such a login. Without the variable that the
// plan run had, a program falls back on the default one.
func (r *Run) mayInherit(l login) bool {
	hasPlace := func(other planfile.Other) bool {
		return slices.ContainsFunc(other.Places, func(place plan.Target) bool { return place.Kind == string(l.kind) })
	}
	return l.isSetIn(r.opening.Environment) || r.approved != nil && slices.ContainsFunc(r.approved.Others, hasPlace)
}

func (l login) argumentsOf(a *action, environment map[string]string) map[string]any {
	arguments := map[string]any{"_ansible_module_name": l.module, "_ansible_check_mode": true, "_gantry_environment": environment}
	// As an option, a kubeconfig is also found among the files that earlier tasks would write.
	if path := cmp.Or(environment["K8S_AUTH_KUBECONFIG"], environment["KUBECONFIG"]); path != "" && l.kind == judge.Cluster {
		arguments["kubeconfig"] = path
	}
	if !l.isClient(a) {
		return arguments
	}
	for option, aliases := range l.options {
		for _, name := range append(slices.Clone(aliases), option) {
			if value := a.listed.Arguments[name]; value != nil {
				arguments[option] = value
			}
		}
	}
	return arguments
}

// A Located is the answer to a [Locator]. Place is zero where the module could not run.
type Located struct {
	Key   string      `json:"key"`
	Place plan.Target `json:"place"`
}
